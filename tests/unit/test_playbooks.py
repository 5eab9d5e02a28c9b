"""What every playbook must have, so that no option skips it in silence."""

import pytest
import yaml

from tests.tools.installing import CHECKOUT


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("playbooks/*.yml")), ids=lambda path: path.stem)
def test_a_playbook_checks_the_limit_and_the_tags(path):
    for play in yaml.safe_load(path.read_text()):
        assert "query('raftmend.etcd.scope'" in play["hosts"]
        assert play["tasks"][0]["ansible.builtin.import_tasks"] == "tasks/check_tags.yml"
        assert not [each for each in (play, *play["tasks"]) if "tags" in each]
