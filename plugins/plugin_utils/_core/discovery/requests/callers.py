"""Ask who is connected to a member that may have missed a restore."""

from __future__ import annotations

from ...common.json_type import Json
from ...model.addresses import LISTEN, urls_of
from ...model.restorations import latest_of
from ...model.services import Member


def callers_request(member: Member) -> Json | None:
    progress = latest_of(member.cluster)
    if not member.process or not progress or member in progress.records:
        return None
    return {"ports": [url.port for url in urls_of(member.live_config, LISTEN["client"]) if url.port]}
