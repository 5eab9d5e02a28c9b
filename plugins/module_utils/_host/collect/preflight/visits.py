"""The three visits of a preflight: begin to listen, dial the others, and stop listening."""

from ...json_type import Json
from ...system import network
from . import listener
from .dialling import dial
from .disk import describe_disk
from .proxies import describe_proxies

# These are set aside for documentation, so only a default route leads there. Nothing is sent to them.
_FAR_AWAY = {4: "192.0.2.255", 6: "2001:db8:ffff:ffff::1"}


def visit(request: Json) -> Json:
    if request["visit"] == "examine":
        return _examine(request)
    if request["visit"] == "dial":
        return dial(request)
    return {"lasted": listener.end(request["ports"], request["pid"])}


def _examine(request: Json) -> Json:
    """`member` is in the request where etcd is to run. Without an `address` there, the default route's is taken."""
    default = next(filter(None, (network.source_for(_FAR_AWAY[family]) for family in request["families"])), None)
    answer = {"default_address": default, "proxies": describe_proxies()}
    member = request.get("member")
    if not member:
        return answer
    address = member.get("address", default)
    if address:
        # It forks, so it comes before any thread.
        answer["listener"] = listener.listen(address, member["ports"], member["seconds"])
        if address not in (*listener.ANY, "127.0.0.1"):
            answer["loopback"] = listener.why_not_free("127.0.0.1", member["client_port"])
    if member["data_dir"]:
        answer["disk"] = describe_disk(member["data_dir"], request["timeout"])
    return answer
