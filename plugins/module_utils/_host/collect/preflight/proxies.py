"""The proxy variables that a program would inherit here."""

import re
from typing import Dict

from ...json_type import Json
from ...redaction.redact import redact_variable
from ...system.commands import run
from ...system.files import peek

# systemctl writes $'...' around a value with special characters.
_ASSIGNMENT = re.compile(r"""(?im)^[ \t]*(?:export )?((?:https?|no)_proxy)=(?:\$(?='))?(["']?)(.*?)\2[ \t\r]*$""")


def describe_proxies() -> Json:
    return {
        "services": variables_in(run(["systemctl", "show-environment"]).text),
        "logins": variables_in(peek("/etc/environment")),
    }


def variables_in(text: str) -> Dict[str, str]:
    return {name: redact_variable(name, value) for name, _quote, value in _ASSIGNMENT.findall(text)}
