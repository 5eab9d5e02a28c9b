"""What every action of the collection shares."""

from __future__ import annotations

import gc
import json
import re
from functools import cached_property

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.color import stringc
from ansible.utils.display import Display

from .._core.common.errors import RaftmendError
from .._core.common.json_type import Json
from .._core.common.wording import printable
from .._core.inventory.options import Options
from .variables import options_from, plain
from .workspace import Workspace

_COLOURS = {
    "critical": "red",
    "warning": "yellow",
    "incomplete": "yellow",
    "info": "cyan",
    "waived": "cyan",
    "healthy": "green",
}
_TEXT_CALLBACKS = ("default", "minimal", "oneline", "yaml", "debug", "unixy")


class HostError(RaftmendError):
    """A module did not run, or did not finish. `why` leaves out the host's name."""

    def __init__(self, host: str, why: str, unreachable: bool = False) -> None:
        super().__init__(f"{host}: {why}")
        self.why, self.unreachable = why, unreachable


class Action(ActionBase):
    """Subclasses write `act`. A RaftmendError becomes the task's failure, with no traceback."""

    _supports_check_mode = True
    # As for a module. The checked values are in `self.arguments`.
    argument_spec: Json | None = None
    # What the result still holds when the task fails, so that a playbook can read it.
    empty_result: Json | None = None

    def act(self) -> Json:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        # A full collection would walk, and so copy, all the memory that this worker shares with its parent.
        gc.freeze()
        result = super().run(tmp, task_vars)
        self.variables: Json = task_vars or {}
        self.arguments: Json = plain(self.validate_argument_spec(self.argument_spec or {})[1])
        try:
            result = {**result, "changed": False, **plain(self.act())}
        except RaftmendError as error:
            outcome = "unreachable" if isinstance(error, HostError) and error.unreachable else "failed"
            result = {**result, **(self.empty_result or {}), outcome: True, "msg": as_printable(str(error))}
        finally:
            if self._requires_connection:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        # Ansible keeps the interpreter that it discovered as a fact, and would otherwise look again for each task.
        return {**result, "ansible_facts": self._facts} if self._facts else result

    @cached_property
    def _facts(self) -> Json:
        return {}

    @cached_property
    def _packed(self) -> set[str]:
        return set()

    @cached_property
    def options(self) -> Options:
        return options_from(self.variables, self._templar)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace()

    @property
    def host(self) -> str:
        """The host that modules run on."""
        return str(self._task.delegate_to or self.variables["inventory_hostname"])

    @property
    def host_variables(self) -> Json:
        variables: Json = self.variables.get("ansible_delegated_vars", {}).get(self.host, self.variables)
        return variables

    def skip_next_call(self, why: str) -> None:
        """The host has just proved unreachable, and the next task should not wait for it all over again."""
        self.workspace.save(f"unreachable {self.host}", why)

    def call(self, module: str, request: Json) -> Json:
        """Run one of the collection's host modules, by its short name."""
        if why := self.workspace.load(f"unreachable {self.host}"):
            self.workspace.save(f"unreachable {self.host}", None)
            raise HostError(self.host, why, unreachable=True)
        self._look_for_flatcars_python()
        # To pack a module, Ansible keeps the syntax tree of each file. Looking for garbage there doubles the time.
        gc.disable()
        try:
            result = self._execute_module(
                module_name=f"raftmend.etcd.{module}",
                module_args={"request": json.dumps(request)},
                task_vars=self.variables,
            )
        except AnsibleConnectionFailure as error:
            raise HostError(self.host, f"it is unreachable: {last_line(error)}", unreachable=True) from None
        except AnsibleError as error:
            raise HostError(self.host, _why_not_run(last_line(error))) from None
        finally:
            if module not in self._packed:
                # The trees are left to the worker's exit. What later calls leave may be large, and is collected.
                self._packed.add(module)
                gc.freeze()
            gc.enable()
        self._facts.update(result.get("ansible_facts") or {})
        if result.get("failed") or "answer" not in result:
            said = result.get("module_stderr") or result.get("module_stdout") or result.get("msg")
            raise HostError(self.host, _why_not_run(last_line(said)))
        return dict(json.loads(result["answer"]))

    def _look_for_flatcars_python(self) -> None:
        """kubespray installs it where Ansible does not look, and tells Ansible so only in its own runs."""
        variables = self.host_variables
        usual = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK", variables=variables)
        variables["ansible_interpreter_python_fallback"] = list(dict.fromkeys([*usual, "/opt/bin/python"]))

    @staticmethod
    def say(text: str) -> None:
        """The text must be safe to print already."""
        # On stdout it would break a callback that writes JSON there.
        for_people = constants.DEFAULT_STDOUT_CALLBACK.rpartition(".")[2] in _TEXT_CALLBACKS
        Display().display(f"\n{text}\n\n", stderr=not for_people)

    @staticmethod
    def paint(tone: str, text: str) -> str:
        return str(stringc(text, _COLOURS[tone]))


def as_printable(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def last_line(said: object) -> str:
    lines = [line.strip() for line in str(said).splitlines() if line.strip()]
    telling = [line for line in lines if not re.match(r"Shared connection to|debug\d:|Warning: Permanently", line)]
    return (telling or lines or ["it gave no reason"])[-1][:300]


def _why_not_run(said: str) -> str:
    if re.search(r"sudo|become|privilege escalation", said, re.IGNORECASE):
        return f"Ansible could not become root ({said}); log in as root or as a user with sudo, or pass -K"
    if re.search(r"python[\w.]*: (not found|No such file)", said):
        return f"it has no Python where Ansible looked ({said}); set ansible_python_interpreter"
    return f"the module failed: {said}"
