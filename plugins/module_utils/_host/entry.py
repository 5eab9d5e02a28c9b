"""What every host module shares: one JSON request in, one JSON string out."""

import functools
import json
import zipimport
from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from .json_type import Json


def serve(handle: Callable[[Json], Json], **action_options: Json) -> None:
    """`action_options` are those of the action of the same name, which shares the module's documentation."""
    _compile_once()
    # A request may hold a password. Hiding it whole keeps it out of the journal, and keeps Ansible
    # from masking a short password wherever the answer happens to contain those letters.
    module = AnsibleModule(
        argument_spec={"request": {"type": "str", "no_log": True}, **action_options}, supports_check_mode=True
    )
    try:
        answer = handle(json.loads(module.params["request"]))
    except Exception as error:
        module.fail_json(msg="{}: {}".format(type(error).__name__, error))
    # As one ASCII string the answer survives bytes that are not UTF-8, and nothing in it is ever templated.
    module.exit_json(changed=False, answer=json.dumps(answer, separators=(",", ":")))


def _compile_once() -> None:
    """Ansible ships modules in a zip file, and Python's importer compiles each file of that twice."""
    importer = vars(zipimport)
    if "_compile_source" in importer:
        importer["_compile_source"] = functools.lru_cache(maxsize=1)(importer["_compile_source"])
