"""etcd's Maintenance service, which tells of a member's data and hands it out."""

from typing import Iterator, List, NamedTuple, Optional, Tuple

from ..json_type import Json
from .client import RequestFailed
from .protobuf import each_field, fields_of
from .rpc import Caller, Fields

_CORRUPT = 2
_DEACTIVATE = 2


class Status(NamedTuple):
    """Ids are hex."""

    cluster_id: str
    member_id: str
    revision: int
    version: str
    database_bytes: int
    has_leader: bool
    is_learner: bool


class Hash(NamedTuple):
    value: int
    # From the last compaction up to a revision. Only hashes of the same span can be compared.
    span: Tuple[int, int]


class Alarm(NamedTuple):
    member_id: str
    kind: int

    @property
    def name(self) -> str:
        return "CORRUPT" if self.kind == _CORRUPT else "NOSPACE"


class Maintenance:
    """The Maintenance service of one member. Every failure is raised as RequestFailed."""

    def __init__(self, access: Json, login: Optional[Json], timeout: float) -> None:
        self._caller = Caller(access, login, timeout)
        self._timeout = timeout

    def status(self) -> Status:
        answer = _fields(self._caller.call("Maintenance/Status"))
        header = _fields(_bytes(answer, 1))
        return Status(
            cluster_id=format(_number(header, 1), "x"),
            member_id=format(_number(header, 2), "x"),
            revision=_number(header, 3),
            version=_bytes(answer, 2).decode("ascii", "replace"),
            database_bytes=_number(answer, 3),
            has_leader=bool(_number(answer, 4)),
            is_learner=bool(_number(answer, 10)),
        )

    def position(self) -> Tuple[int, int, int]:
        """Its revision, its applied raft index and its committed one."""
        answer = _fields(self._caller.call("Maintenance/Status"))
        return _number(_fields(_bytes(answer, 1)), 3), _number(answer, 7), _number(answer, 5)

    def bytes_in_use(self) -> int:
        """0 on a release that does not tell."""
        return _number(_fields(self._caller.call("Maintenance/Status")), 9)

    def alarms(self) -> List[Alarm]:
        """The request goes through raft."""
        answer, alarms = self._caller.call("Maintenance/Alarm", seconds=3 * self._timeout), []
        while len(answer) > 1:
            # The header and each alarm are short enough for one byte of length.
            field, answer = _fields(answer[: 2 + answer[1]]), answer[2 + answer[1] :]
            alarms.append(_fields(_bytes(field, 2)))
        return [Alarm(format(_number(alarm, 1), "x"), _number(alarm, 2)) for alarm in alarms if _number(alarm, 2)]

    def corrupt_members(self) -> List[str]:
        """The ids that CORRUPT alarms name, with "0" for one that names none."""
        return [alarm.member_id for alarm in self.alarms() if alarm.kind == _CORRUPT]

    def members(self) -> List[Json]:
        """The member list as this member stores it, which tells whose data it hands out."""
        try:
            answer = each_field(self._caller.call("Cluster/MemberList"))
            return [_member(value) for number, value in answer if number == 2 and isinstance(value, bytes)]
        except ValueError as error:
            raise RequestFailed(f"its answer cannot be read: {error}") from None

    def disarm(self, alarm: Alarm) -> None:
        request = {1: _DEACTIVATE, 2: int(alarm.member_id, 16), 3: alarm.kind}
        self._caller.call("Maintenance/Alarm", request, 3 * self._timeout)

    def disarm_corrupt(self, member_id: str) -> None:
        self.disarm(Alarm(member_id, _CORRUPT))

    def hash_at(self, revision: int, seconds: float) -> Hash:
        """Revision 0 is the present one. etcd has this call from 3.3."""
        answer = _fields(self._caller.call("Maintenance/HashKV", {1: revision}, seconds))
        # Before the first compaction this is -1, which protobuf spells as the largest number.
        compacted = _number(answer, 3) if _number(answer, 3) < 1 << 63 else 0
        return Hash(_number(answer, 2), (compacted, revision or _number(_fields(_bytes(answer, 1)), 3)))

    def defragment(self, seconds: float) -> None:
        """A failure of the connection does not cancel it."""
        self._caller.call_once("Maintenance/Defragment", seconds)

    def snapshot(self, seconds: float) -> Iterator[bytes]:
        """The database in pieces, and then its SHA-256."""
        return (_bytes(_fields(message), 3) for message in self._caller.stream("Maintenance/Snapshot", seconds))


def _member(message: bytes) -> Json:
    fields = fields_of(message)

    def texts(wanted: int) -> List[str]:
        values = (value for number, value in each_field(message) if number == wanted)
        return [value.decode("utf-8", "replace") for value in values if isinstance(value, bytes)]

    return {
        "id": format(_number(fields, 1), "x"),
        "name": "".join(texts(2)),
        "peer_urls": texts(3),
        "client_urls": texts(4),
        "is_learner": bool(_number(fields, 5)),
    }


def _fields(message: bytes) -> Fields:
    try:
        return fields_of(message)
    except ValueError as error:
        raise RequestFailed(f"its answer cannot be read: {error}") from None


def _number(fields: Fields, number: int) -> int:
    value = fields.get(number)
    return value if isinstance(value, int) else 0


def _bytes(fields: Fields, number: int) -> bytes:
    value = fields.get(number)
    return value if isinstance(value, bytes) else b""
