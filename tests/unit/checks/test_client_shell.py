import os
import subprocess

import pytest

from plugins.module_utils._host.collect.login_shell import describe_login
from plugins.module_utils._host.redaction.profile_text import PROFILE
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.plan.requests.etcdctl_shell import shell_change
from tests.unit.scene import Scene, outline

EXPORTS = "export ETCDCTL_CACERT=ca ETCDCTL_CERT=cert\nETCDCTL_KEY=key; export ETCDCTL_KEY\n"
V2_EXPORTS = "export ETCDCTL_CA_FILE=ca ETCDCTL_CERT_FILE=cert ETCDCTL_KEY_FILE=key\n"
WRAPPER = {"bin/etcdctl.sh": '#!/bin/sh\netcdctl --cacert ca --cert cert --key key "$@"\n'}


class Shell:
    """The login files of a member's host, in a directory."""

    def __init__(self, root):
        self.root = root
        self.write({"bin/etcdctl": "binary", "root/.profile": 'if [ "$BASH" ]; then\n  . ~/.bashrc\nfi\n'})

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("ROOT", str(self.root)))
            path.chmod(0o755)

    def diagnose(self, scene):
        evidence, login = scene.evidence(), describe_login(str(self.root), str(self.root / "root"))
        for event in login["events"]:
            event["place"] = event["place"].removeprefix(str(self.root))
        evidence["hosts"]["node1"]["inspected"]["host"]["login"] = login
        return scene.diagnose(evidence)

    def findings(self, scene):
        return [each for each in self.diagnose(scene).findings if each.id.startswith("client.")]

    def repair(self, scene):
        (remedy,) = self.findings(scene)[0].fix.remedies
        self.write({PROFILE[1:]: remedy.text.replace("/etc/ssl/etcd/ssl", "ROOT")})
        self.write(dict.fromkeys(["ca.pem", "admin-node1.pem", "admin-node1-key.pem"], ""))
        scene["node1"].write(PROFILE, remedy.text)

    def variables(self, program, command):
        """Those that etcdctl gets."""
        self.write({"bin/etcdctl": "#!/bin/sh\nenv | grep ^ETCDCTL_\n", "bin/id": "#!/bin/sh\necho 0\n"})
        script = f'for file in {self.root}/etc/profile.d/*; do . "$file"; done\n{command}'
        lines = subprocess.run([program, "-uc", script], capture_output=True, text=True, check=False).stdout.split()
        return dict(line.removeprefix("ETCDCTL_").replace(f"{self.root}/", "").split("=") for line in lines)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return Shell(tmp_path)


@pytest.mark.parametrize(
    ("etcd", "files", "expected"),
    [
        ("3.5.16", {}, "no_tls on_request"),
        ("3.5.16", {"root/.bashrc": EXPORTS}, None),
        ("3.5.16", {"root/.bashrc": f"use_etcd() {{\n{EXPORTS}}}\n# {EXPORTS.splitlines()[0]}"}, "no_tls on_request"),
        ("3.5.16", {"root/.bashrc": ". ROOT/etcd.env", "etcd.env": "ETCDCTL_CACERT=ca"}, "no_tls on_request"),
        ("3.5.16", {"root/.bashrc": "alias etcdctl='etcdctl \\\n --cacert ca --cert c --key k'"}, None),
        ("3.5.16", {"bin/etcdctl": "#!/bin/sh\ndocker exec -e ETCDCTL_CERT etcd1 etcdctl"}, "no_tls on_request"),
        ("3.5.16", {"bin/etcdctl": WRAPPER["bin/etcdctl.sh"]}, None),
        ("3.5.16", {"root/.bashrc": EXPORTS + "export ETCDCTL_CERT=/gone/admin.pem"}, "no_tls advice"),
        ("3.5.16", {"root/.bashrc": V2_EXPORTS}, "wrong_names on_request"),
        ("3.3.11", {"root/.bashrc": V2_EXPORTS + "export ETCDCTL_ENDPOINT=https://localhost:2379"}, None),
        ("3.3.11", {"root/.bashrc": EXPORTS}, "wrong_names on_request"),
        ("3.3.11", {"root/.bashrc": EXPORTS + "export ETCDCTL_API=3"} | WRAPPER, None),
        ("3.5.16", {"root/.bashrc": EXPORTS} | WRAPPER, "conflict advice"),
        ("3.5.16", {"etc/profile.d/etcd.sh": EXPORTS} | WRAPPER, "conflict on_request"),
        (
            "3.5.16",
            {"etc/environment": "ETCDCTL_CACERT=a\nETCDCTL_CERT=b\nETCDCTL_KEY=c"} | WRAPPER,
            "conflict on_request",
        ),
    ],
)
def test_findings_and_their_repair(shell, etcd, files, expected):
    scene = Scene(members=1, etcd=etcd)
    shell.write(files)
    wanted = [f"client.etcdctl_{expected.replace(' ', ' info node1 ')}"] if expected else []
    assert list(map(outline, shell.findings(scene))) == wanted
    if expected and expected.endswith("on_request"):
        shell.repair(scene)
        assert shell.findings(scene) == []


def test_the_shell_is_not_blamed_for_a_member_that_is_down(shell):
    scene = Scene()
    scene["node1"].crash()
    assert shell.findings(scene) == []


def test_a_plain_listener_needs_no_settings(shell):
    scene = Scene(members=1)
    scene["node1"].set({"listen-client-urls": "https://203.0.113.11:2379,http://127.0.0.1:2379"})
    scene["node1"].start()
    assert shell.findings(scene) == []


def test_nothing_else_leaves_the_host(shell):
    shell.write(
        {"root/.bashrc": "export ETCDCTL_USER=root:s3cret OTHER=s3cret\nalias etcdctl='etcdctl --user a:s3cret'"}
    )
    assert "s3cret" not in str(describe_login(str(shell.root), str(shell.root / "root")))


DEFAULTS = {"API": "3", "ENDPOINTS": "https://203.0.113.11:2379", "CACERT": "ca.pem"}
DEFAULTS |= {"CERT": "admin-node1.pem", "KEY": "admin-node1-key.pem"}


@pytest.mark.parametrize("program", ["sh", "bash"])
def test_the_function_gives_way(shell, program):
    shell.repair(Scene(members=1, etcd="3.3.11"))
    assert shell.variables(program, "etcdctl get a -- --key") == DEFAULTS
    assert shell.variables(program, "export ETCDCTL_CA_FILE=x ETCDCTL_KEY=k; etcdctl") == DEFAULTS | {"KEY": "k"}
    flags = "--endpoints a --cacert=b --cert c --key d"
    assert shell.variables(program, f"export ETCDCTL_CERT=c; etcdctl {flags}") == {"API": "3"}
    assert shell.variables(program, "etcdctl cluster-health").items() >= {"API": "2", "CA_FILE": "ca.pem"}.items()
    assert shell.variables(program, "etcdctl >/dev/null; command etcdctl") == {}


@pytest.mark.parametrize("program", ["sh", "bash"])
def test_exports_that_are_taken_back_keep_their_values(shell, program):
    shell.write({"etc/profile.d/etcd.sh": EXPORTS} | WRAPPER)
    shell.repair(Scene(members=1))
    assert shell.variables(program, "etcdctl.sh") == {}
    assert shell.variables(program, "etcdctl") == DEFAULTS | {"CACERT": "ca", "CERT": "cert", "KEY": "key"}


def test_the_role_quotes_what_it_is_given_and_spares_a_foreign_file(shell):
    scene = Scene(members=1)
    (request,), _ = shell_change(shell.diagnose(scene).model, {"cacert": "/my $ca's.pem"}, remove=False)
    shell.write({PROFILE[1:]: request.remedies[0].text})
    assert shell.variables("sh", "etcdctl | grep CACERT | tr ' ' _") == {"CACERT": "/my_$ca's.pem"}
    scene["node1"].write(PROFILE, "# mine\n")
    with pytest.raises(RaftmendError, match="not written by"):
        shell_change(shell.diagnose(scene).model, {}, remove=False)
    assert shell_change(shell.diagnose(scene).model, {}, remove=True) == ([], [])
