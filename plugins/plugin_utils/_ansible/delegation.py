"""Run modules on another host than the task's own. Ansible delegates only whole tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader

from .._core.common.json_type import Json
from .base import Action, HostError


class _Delegate(Action):
    def act(self) -> Json:
        return {}


@contextmanager
def delegated(action: Action, host: str) -> Iterator[Action]:
    """An action whose `call` goes to that host, with that host's own connection and become settings."""
    try:
        delegate = _action_on(action, host)
    except AnsibleError as error:
        raise HostError(host, f"its connection settings cannot be used: {error}") from None
    try:
        yield delegate
        delegate._remove_tmp_path(delegate._connection._shell.tmpdir)
    finally:
        delegate._connection.close()


def _action_on(action: Action, host: str) -> Action:
    task = action._task.copy(exclude_tasks=True)
    task.delegate_to = None
    manager = task.get_variable_manager()
    variables = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
    templar = action._templar.copy_with_new_env(available_variables=variables)
    context = PlayContext(task.get_play(), _prompted_passwords(action))
    context = context.set_task_and_variable_override(task=task, variables=variables, templar=templar)
    context.post_validate(templar)
    context.remote_addr = context.remote_addr or host

    def setting(name: str, default: Any) -> Any:
        return default if variables.get(name) is None else templar.template(variables[name])

    context.connection = setting("ansible_connection", task.connection)
    connection = _loaded(connection_loader, context.connection, context, task_uuid=task._uuid)
    plugins = {"connection": connection, "shell": connection._shell}
    if boolean(setting("ansible_become", task.become or False)):
        plugins["become"] = _loaded(become_loader, setting("ansible_become_method", task.become_method))
        connection.set_become_plugin(plugins["become"])
    passwords = {"password": context.password, "become_pass": context.become_pass}
    keywords = {**task.dump_attrs(), "timeout": context.timeout, **{key: it for key, it in passwords.items() if it}}
    del keywords["retries"]
    for kind, plugin in plugins.items():
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        options = {name: templar.template(variables[name]) for name in names if name in variables}
        plugin.set_options(task_keys=keywords, var_options=options)
    delegate = _Delegate(task, connection, context, action._loader, templar, action._shared_loader_obj)
    delegate.variables = variables
    return delegate


def _loaded(loader: Any, name: str, *arguments: object, **keywords: object) -> Any:
    plugin = loader.get(name, *arguments, **keywords)
    if plugin is None:
        raise AnsibleError(f"there is no plugin {name}")
    return plugin


def _prompted_passwords(action: Action) -> dict[str, str | None]:
    """Those of -k and -K. One that the task's own host has from the inventory must go to no other."""
    own: Mapping[str, Any] = action.host_variables
    return {
        name: getattr(action._play_context, field)
        for name, field in (("conn_pass", "password"), ("become_pass", "become_pass"))
        if not any(variable in own for variable in constants.MAGIC_VARIABLE_MAPPING[field])
    }
