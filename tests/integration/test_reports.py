"""The reports in the programs that read them, and `analyze` through the real ansible-playbook."""

import html
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import Spec
from tests.unit.reports.samples import broken, full_of_markup, outputs, schema_errors
from tests.unit.scene import Scene

pytestmark = pytest.mark.minutes(1)

CHECKOUT = Path(__file__).parents[2]
FILES = {"report.json", "report.html", "report.md", "junit.xml", "raftmend.prom", "evidence.json"}
CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
# A page of our own that frames the reports, untouched, and measures what Chromium made of them.
MEASURE = """<!DOCTYPE html><body>%s<pre id="result"></pre><script>
const pixel = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
function light(...layers) {
  for (const colour of layers) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
  const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + .055) / 1.055) ** 2.4);
  return .2126 * r + .7152 * g + .0722 * b + .05;
}
function contrast(element) {
  const layers = [];
  for (let each = element; each; each = each.parentElement) layers.unshift(getComputedStyle(each).backgroundColor);
  const ratio = light("white", ...layers) / light(getComputedStyle(element).color);
  return Math.max(ratio, 1 / ratio);
}
function measure(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  return [frame.name, {
    title: page.title,
    text: page.body.innerText,
    headings: all("h2").map(each => each.textContent),
    stops: all("svg .stop").map(each => each.textContent),
    dashed: all("svg path").filter(each => getComputedStyle(each).strokeDasharray != "none").length,
    active: all("script, img, a, link, iframe, u").length
      + frame.contentWindow.performance.getEntriesByType("resource").length,
    overflow: Math.max(...all("html, .panel").map(each => each.scrollWidth - each.clientWidth)),
    dark: light(getComputedStyle(page.body).backgroundColor) < .2,
    contrast: Math.min(...all("h1, h3, p, dt, dd, th, code, pre, .badge, .under, .sign").map(contrast)),
  }];
}
const pages = () => Object.fromEntries([...document.querySelectorAll("iframe")].map(measure));
onload = () => result.textContent = JSON.stringify(pages());
</script>"""


def program(name):
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")


def chromium(directory, page, *flags):
    is_root = os.geteuid() == 0
    offline = [program("unshare"), "--net", *([] if is_root else ["--map-current-user"])]
    own = [f"--user-data-dir={directory / 'profile'}", *(["--no-sandbox"] if is_root else [])]
    command = [*offline, program("chromium"), *CHROMIUM_FLAGS, *own, *flags, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory, healthy = tmp_path_factory.mktemp("samples"), Scene().evidence()
    made = {
        "healthy": outputs(healthy),
        "broken": outputs(broken().evidence(), healthy, profile="cis"),
        "markup": outputs(full_of_markup()),
    }
    for name, files in made.items():
        for suffix, file in (("html", "report.html"), ("prom", "raftmend.prom")):
            (directory / f"{name}.{suffix}").write_text(files[file], encoding="utf-8")
    return directory


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_in_chromium(samples, tmp_path, scheme):
    frames = [
        f'<iframe name="{page.stem} {width}" width="{width}" src="{page.as_uri()}"></iframe>'
        for page in samples.glob("*.html")
        for width in (360, 740, 1200)
    ]
    (tmp_path / "measure.html").write_text(MEASURE % "".join(frames))
    preference = f"--blink-settings=preferredColorScheme={0 if scheme == 'dark' else 1}"
    dom = chromium(tmp_path, tmp_path / "measure.html", "--dump-dom", "--allow-file-access-from-files", preference)
    pages = json.loads(html.unescape(re.search('<pre id="result">(.*?)</pre>', dom)[1]))

    assert len(pages) == 9
    for name, page in pages.items():
        assert (page["overflow"], page["active"], page["dark"]) == (0, 0, scheme == "dark"), name
        assert page["contrast"] >= 4.5, name
    good, bad, markup = (pages[f"{name} 360"] for name in ("healthy", "broken", "markup"))
    assert good["title"].startswith("etcd is healthy")
    assert (good["stops"], good["dashed"]) == ([], 0)
    assert (bad["stops"], bad["dashed"]) == (["✕ TLS"] * 3, 3)
    assert bad["headings"][0] == "Findings and fixes"
    assert bad["headings"][-5:-1] == [
        *("Who can reach whom", "Certificate expiry", "Members", "Settings that differ between hosts")
    ]
    assert all(text in bad["text"] for text in ("✕\xa0critical", "raftmend.etcd.repair", "▲\xa020 days", "≠ 20000"))
    assert markup["title"].startswith("etcd needs repair")
    assert "<script>document.title='run'</script>" in markup["text"]


def test_the_page_prints(samples, tmp_path):
    chromium(tmp_path, samples / "broken.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 6


@pytest.mark.parametrize("name", ["healthy", "broken", "markup"])
def test_promtool_accepts_the_metrics(samples, name):
    text = (samples / f"{name}.prom").read_text()
    checked = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))
    assert f"raftmend_failed {int(name != 'healthy')}\n" in text
    assert 'raftmend_certificate_expiry_timestamp_seconds{host="node1",role="ca"' in text


@pytest.fixture
def playbook(tmp_path):
    link = tmp_path / "collections/ansible_collections/raftmend/etcd"
    link.parent.mkdir(parents=True)
    link.symlink_to(CHECKOUT)
    environment = {"ANSIBLE_COLLECTIONS_PATH": str(link.parents[2]), "ANSIBLE_HOME": str(tmp_path / "home")}

    def run(name, *words, **variables):
        extra = json.dumps({f"raftmend_{key}": value for key, value in variables.items()})
        return subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), f"raftmend.etcd.{name}", "-e", extra, *words],
            cwd=tmp_path,
            env={**os.environ, **environment, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=180,
        )

    return run


def test_a_real_cluster_live_offline_and_anonymized(lab, playbook, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0))
    cluster.reissue("node2", cluster.paths("node2").server_cert, sans=["localhost", "node2", "127.0.0.1", "db.acme.io"])
    live = cluster.playbook("diagnose", vars={"raftmend_profile": "cis"})
    assert "cert.san_missing" in [finding["id"] for finding in live.report["findings"]], live.output
    controls = {each["control"]: each["status"] for each in live.report["controls"]}
    assert (controls["2.2"], controls["1.1.11"], controls["1.1.7"]) == ("pass", "pass", "not_applicable")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in live.output_dir.iterdir()}
    assert modes == dict.fromkeys(FILES, 0o600)
    directory = Path(shutil.copytree(live.output_dir, tmp_path / "raftmend-report"))
    source, report = directory / "evidence.json", directory / "report.json"
    original = source.read_bytes()
    assert schema_errors("evidence", json.loads(original)) == schema_errors("report", live.report) == []

    offline = playbook("analyze", evidence=str(source), profile="cis", baseline=str(report))
    assert offline.returncode == live.rc == 2, offline.stdout
    assert json.loads(report.read_text()) == live.report | {
        "changes": {"since": live.report["collected_at"], "items": []}
    }

    hidden = playbook("analyze", evidence="raftmend-report/evidence.json", anonymize=True)
    assert "CRITICAL  host-b  cert.san_missing" in hidden.stdout
    assert source.read_bytes() == original
    public = {path.name: path.read_text() for path in directory.iterdir() if path != source}
    assert set(public) == FILES ^ {"evidence.json", "evidence.anonymized.json"}
    for name, text in {**public, "terminal": hidden.stdout}.items():
        assert not re.findall(r"node[123]|203\.0\.113|acme\.", text), name

    expected = [(each["id"], each["hosts"]) for each in json.loads(report.read_text())["findings"]]
    playbook("analyze", evidence="raftmend-report/evidence.anonymized.json", output_dir="again")
    again = json.loads((tmp_path / "again/report.json").read_text())
    assert [(each["id"], each["hosts"]) for each in again["findings"]] == expected


def test_a_misspelt_id_stops_the_run_early_and_leaves_no_old_report(playbook, tmp_path):
    (tmp_path / "hosts.ini").write_text("[etcd]\nnode1 ansible_ssh_executable=/bin/false\n")
    (tmp_path / "raftmend-report").mkdir()
    for name in FILES:
        (tmp_path / "raftmend-report" / name).write_text("old")
    run = playbook("diagnose", "-i", "hosts.ini", ignore=[{"id": "cert.expirng", "reason": "known"}])
    assert run.returncode == 2
    assert "Did you mean cert.expiring?" in run.stdout
    visits = run.stdout.partition("Find etcd and kube-apiserver")[2].partition(": Diagnose]")[0]
    assert set(re.findall(r"^(\w+): \[", visits, re.MULTILINE)) == {"skipping"}
    assert [path.name for path in (tmp_path / "raftmend-report").iterdir()] == ["evidence.json"]
