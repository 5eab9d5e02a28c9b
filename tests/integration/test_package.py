"""The collection as a package, judged by Ansible's own tools."""

import os
import shutil
import sys
import tarfile

import pytest

from tests.lab import binaries
from tests.tools import installing
from tests.tools.environments import environment, sanity_home
from tests.tools.installing import CHECKOUT, run

pytestmark = pytest.mark.minutes(4)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout as it is now."""
    copy = tmp_path_factory.mktemp("source") / "ansible_collections/raftmend/etcd"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, copy / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def tools():
    return environment("antsibull-docs", "galaxy-importer")


def test_the_tarball_holds_only_what_users_need(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.split("/")[0] for name in names} == {
        *("MANIFEST.json", "FILES.json", "README.md", "LICENSE", "CHANGELOG.md", "requirements.txt", "bindep.txt"),
        *("changelogs", "docs", "meta", "playbooks", "plugins", "roles"),
    }
    assert not [name for name in names if "__pycache__" in name]


def test_it_runs_when_installed_from_git(source, tmp_path):
    collections = installing.install(f"git+file://{source}", tmp_path)
    variables = ("-e", f"raftmend_evidence={CHECKOUT}/tests/demo/evidence.json", "-e", "raftmend_fail_on=never")
    output = run(
        "ansible-playbook", "raftmend.etcd.analyze", *variables, cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=str(collections)
    )
    assert "CRITICAL  node2  cert.san_missing" in output
    assert (tmp_path / "raftmend-report/report.html").exists()


def test_sanity(tarball, tmp_path):
    """On what users get. The checkout's own tests are not part of that."""
    package = installing.install(tarball, tmp_path) / "ansible_collections/raftmend/etcd"
    (package / "tests").mkdir()
    shutil.copy(CHECKOUT / "tests/config.yml", package / "tests")
    run("git", "init", "-q", cwd=package)
    python = "{}.{}".format(*sys.version_info)
    output = run("ansible-test", "sanity", "--python", python, "--color", "no", cwd=package, HOME=str(sanity_home()))
    assert 'Running sanity test "validate-modules"' in output


def test_host_code_loads_on_the_oldest_python(source):
    files = sorted((source / "plugins/module_utils").rglob("*.py"))
    names = [".".join(path.relative_to(source).with_suffix("").parts) for path in files if path.stem != "entry"]
    code = f"import importlib\nfor name in {names}: importlib.import_module(name)\nprint('loaded')"
    assert run(binaries.python("3.6"), "-c", code, cwd=source) == "loaded\n"


def test_galaxy_importer(tarball, tools, tmp_path):
    path = f"{tools}:{os.environ['PATH']}"
    output = run(tools / "python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, PATH=path)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_documentation(source, tools):
    command = (tools / "antsibull-docs", "lint-collection-docs", "--plugin-docs", ".")
    assert "plugins/" not in run(*command, cwd=source, PATH=f"{tools}:{os.environ['PATH']}")
