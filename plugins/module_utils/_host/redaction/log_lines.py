"""Log lines and the complaints of programs. Checks read their free text, so this cuts only what can be told apart."""

import re
from typing import Iterable, List, Match, Sequence

from .names import is_read_flag, is_read_variable, is_switch_value

_CUT = "REDACTED_1_"
_SECRET_NAME = (
    r"(?:password|passwd|passphrase|[_-]pass|pwd|secret|credentials|key-data|(?:secret|access|api)[_-]?key"
    r"|(?<!cluster[_-])(?<!auth[_-])token)"
)
# Each is followed by a command line, a line of a file or a container's definition, to the end of the log line.
_QUOTES_THE_REST = re.compile(
    r"(\bCOMMAND=|(?:^|\]: |Z |stderr [FP] )\++ |&Container\{|\b(?:cmd|command|execCommand|commandLine)=|ExecSync "
    r"|systemd\[1\]: Started (?=\S*/|\S+ - \S*/)|Executing: |\"args\":\s*\[|\bBearer "
    r"|(?:[Ii]nvalid (?:environment assignment|syntax|variable name)|Unknown (?:key name|lvalue)|Unbalanced quoting"
    r"|Failed to resolve (?:unit )?specifiers|poorly formatted environment|invalid env file)\b:?)"
    r".*?(?=\} start failed in pod |\Z)"
)
_NOT_FOUND = re.compile(r"(: (?:line )?\d+: ).*(?=: (?:command )?not found)")
_KEY = re.compile(r"(PRIVATE KEY-----).*?(?=-----END|\Z)", re.DOTALL)
_LOGIN = re.compile(r"(://)(?:(?!://)[^\s\"]){1,1024}(?=@)")
_VALUE = r"""(?P<value>"(?:[^"\\]|\\.)*"|\\"(?:[^"\\]|\\\\\\.|\\[^"])*\\"|'[^']*'|(?:[^"\\]|\\.)*)"""
_VARIABLE = re.compile(r"(?<![\w=/-])(?P<name>[A-Z][A-Z0-9_]{2,}|(?i:etcd(?:ctl)?_\w+))=")
_ZAP_VARIABLE = re.compile(r'"variable-name":\s*"(?P<name>\w+)",\s*"variable-value":\s*')
_FLAG = re.compile(r"(?<![\w-])(?P<name>--[a-z][\w-]*(?==)|--user(?:name)?(?= )|-u(?= \S+:))[= ]")
_NAMED = re.compile(
    r"(?i)(?P<name>"
    + _SECRET_NAME
    + r""")(?:\\?["']?(?:=|: ?(?=\\?"))|: (?!\{))|--[\w-]{0,64}"""
    + _SECRET_NAME
    + " (?!-)"
)
_VALUE_AT = re.compile(_VALUE)
# The parts of a certificate's subject.
_SUBJECT = ("SERIALNUMBER", "STREET", "POSTALCODE", "UID")


def redact_lines(lines: Sequence[str], withheld: Iterable[str] = ()) -> List[str]:
    """Cut secrets from log lines. `withheld` are the values that were cut from this host's files."""
    text = "\n".join(lines)
    known = sorted((value for value in withheld if value in text), key=len, reverse=True)
    pattern = re.compile(r"(?<![\w.])(?:{})(?!\w)".format("|".join(map(re.escape, known)))) if known else None
    text = _KEY.sub(lambda key: key.group(1) + _CUT + "\n" * key.group().count("\n"), text)
    return [_redact_line(pattern.sub(_CUT, line) if pattern else line) for line in text.split("\n")] if lines else []


def _redact_line(line: str) -> str:
    for pattern in (_QUOTES_THE_REST, _NOT_FOUND, _LOGIN):
        line = pattern.sub(lambda found: found.group(1) + _CUT, line)
    for pattern in (_VARIABLE, _ZAP_VARIABLE, _FLAG, _NAMED):
        pieces, at = [], 0
        for name in pattern.finditer(line):
            value = _VALUE_AT.match(line, name.end())
            if value and name.start() >= at and not _is_read(name, value.group().strip("\\\"'")):
                quote = re.match(r"""\\?"|'|""", value.group())
                pieces += [line[at : name.end()], "{0}{1}{0}".format(quote.group() if quote else "", _CUT)]
                at = value.end()
        line = "".join([*pieces, line[at:]])
    return line


def _is_read(found: Match[str], value: str) -> bool:
    name = found.group("name") or ""
    if not value or is_switch_value(value):
        return True
    if found.re is _FLAG:
        return is_read_flag(name, value.partition(" ")[0])
    return found.re is not _NAMED and (is_read_variable(name) or name in _SUBJECT)
