# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._ansible.failing import failure
from ..plugin_utils._ansible.skipping import SKIPPED_BY_TAGS
from ..plugin_utils._core.common.json_type import Json


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Json:
        # The role's tasks have the tags of the play, which are those of the playbook's import.
        play, sample = self._task.get_play(), self._task.copy(exclude_tasks=True)
        sample.tags = list(play.tags)
        is_selected = sample.evaluate_tags(play.only_tags, play.skip_tags, self.variables)
        return {} if is_selected else failure(SKIPPED_BY_TAGS)
