"""What cannot be seen from a few of a cluster's hosts, as on one node's console."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ...registry import check
from .members import host_of


@check
def out_of_sight(model: Model, _options: Options) -> Iterator[Gap]:
    for cluster in model.clusters:
        # A host of the inventory that could not be read has a gap already.
        others = [entry.label for entry in cluster.unread if not host_of(model, entry)]
        if cluster.is_out_of_sight and others:
            yield Gap(
                "whether the cluster serves",
                tuple(others),
                f"this run read only {listed(member.host.name for member in cluster.members)}. "
                "The other members may serve, even if they do not answer from there. Run diagnose on their hosts too.",
            )
