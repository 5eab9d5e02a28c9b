import json

from plugins.plugin_utils._ansible.saved import load_evidence
from plugins.plugin_utils._core.diagnosis.verdict import verdict_of
from plugins.plugin_utils._core.inventory.options import Options
from tests.unit.scene import Scene


def test_a_control_character_in_a_hosts_name_is_spelt_out_in_the_verdict(tmp_path):
    scene = Scene()
    evidence = scene.evidence()
    evidence["hosts"]["node4\x1b[2J\n"] = {"roles": ["etcd"], "error": "it is unreachable"}
    (tmp_path / "evidence.json").write_text(json.dumps(evidence))
    verdict = verdict_of(scene.diagnose(load_evidence(str(tmp_path / "evidence.json"))), Options())
    assert verdict.text.endswith("not checked on node4\\x1b[2J\\n.")
    assert "3 of 3 members up" in verdict.text
