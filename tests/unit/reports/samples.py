"""Clusters to report on, and the schemas that the reports must fit."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator

from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.reports.files import documents, report_files
from plugins.plugin_utils._core.reports.terminal import render
from tests.unit.scene import Scene

SCHEMAS = Path(__file__).parents[3] / "docs/schemas"
MARKUP = (
    "</td><script>document.title='run'</script><img src=x>]]>&amp;```[a](b) @all {{ 7*7 }} \"\\ \x1b[2J\x00\n# h\udcff"
)


def broken(layout="kubespray", **shape):
    scene = Scene(layout, **shape)
    scene["node2"].reissue(scene["node2"].paths.server_cert, sans=["localhost", "node2", "127.0.0.1"])
    scene["node1"].reissue(scene["node1"].paths.server_cert, days=20)
    scene["node3"].set({"snapshot-count": "20000"})
    scene["node3"].start()
    return scene


def full_of_markup():
    """The evidence of a cluster whose hosts put MARKUP wherever they can."""
    scene = broken()
    scene["node1"].reissue(scene["node1"].paths.server_cert, days=20, name='<b>`x`</b>\x1b[2J\n"')
    scene.cut("node3", "203.0.113.11", detail=MARKUP)
    evidence = scene.evidence()
    evidence["hosts"][f"<i>{MARKUP}"] = {"roles": ["etcd"], "error": MARKUP}
    evidence["hosts"]["<u>`3`"] = evidence["hosts"].pop("node3")
    return evidence


def outputs(evidence, baseline=None, **variables):
    """Every file by its name, and "terminal"."""
    options = Options(**variables)
    report, published = documents(diagnose(evidence, options), evidence, options, baseline)
    return {**report_files(report, published, options), "terminal": render(report)}


def report_of(evidence, baseline=None, **variables):
    return json.loads(outputs(evidence, baseline, **variables)["report.json"])


def schema_errors(name, document):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return [f"{error.json_path}: {error.message[:200]}" for error in Draft202012Validator(schema).iter_errors(document)]
