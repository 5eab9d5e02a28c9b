"""The leaf certificates on disk, each once, whatever its roles and hard links."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from ....formats.x509.certificate import Certificate
from ....formats.x509.template import Template
from ....inventory.options import Options
from ....model.cluster import Cluster
from ....model.host import Host
from ....model.pki import Identity
from ....model.services import Member
from ...capabilities import presents, serves
from .certificates import by_file, in_use, issuer_of, other_owner, own_verdict
from .dates import is_near

# A leaf that was cut to its CA's end may fall short of it by the difference between two clocks.
_SAME_END = timedelta(hours=1)


@dataclass(frozen=True, eq=False)
class LeafFile:
    cluster: Cluster
    leaf: Certificate
    # A server's role first, and the installer's name for a file before the network plugin's link to it.
    uses: tuple[Identity, ...]

    @property
    def identity(self) -> Identity:
        return self.uses[0]

    @property
    def host(self) -> Host:
        return self.identity.host

    @property
    def is_used(self) -> bool:
        return any(in_use(use, self.cluster) for use in self.uses)

    @cached_property
    def path(self) -> tuple[Certificate, ...]:
        return own_verdict(self.identity, self.cluster).path

    @cached_property
    def issuer(self) -> Certificate | None:
        """None for a foreign certificate, which is never signed again."""
        is_sound = self.identity.key_matches and not other_owner(self.identity, self.cluster)
        return issuer_of(self.identity, self.cluster) if is_sound else None

    @property
    def limit(self) -> datetime | None:
        """When the first of the CAs above it ends."""
        return min((certificate.not_after for certificate in self.path[1:]), default=None)

    @property
    def ends_with_its_ca(self) -> bool:
        """Then it gains nothing by being reissued."""
        return self.limit is not None and self.limit <= self.leaf.not_after + _SAME_END

    @property
    def effects(self) -> Iterator[Hashable]:
        """What breaks when it does not verify. A member that cannot join its peers serves no client either."""
        for identity in self.uses:
            yield presents(identity)
            if identity.role == "peer" and isinstance(identity.service, Member) and not identity.service.is_up:
                yield serves(identity.service)

    def successor(
        self, options: Options, add_sans: Iterable[str] = (), above: Sequence[Certificate] | None = None
    ) -> Template:
        """As long-lived as the old one, unless that would leave it due. `above` are the CAs over a new issuer."""
        template = Template.like(self.leaf, add_sans)
        least = timedelta(days=2 * max(options.renew_days, options.warning_days))
        wanted = timedelta(days=options.cert_days) if options.cert_days else max(template.lifetime, least)
        # The plan stops it at its issuer's end. A root further up that runs out is about to be extended.
        above = self.path[2:] if above is None else above
        upper = [each.not_after - self.host.now for each in above if not is_near(each, self.host.now, options)]
        return replace(template, lifetime=min([wanted, *upper]))

    def __str__(self) -> str:
        return f"{self.host.name}:{self.identity.cert.path}"


def leaf_files(clusters: Sequence[Cluster]) -> Iterator[LeafFile]:
    """A file that several clusters share, as kubespray's events cluster does, counts for the first."""
    owners = {identity: cluster for cluster in reversed(clusters) for identity in cluster.identities}
    for uses in by_file(identity for cluster in clusters for identity in cluster.identities):
        if uses[0].leaf:
            yield LeafFile(owners[uses[0]], uses[0].leaf, tuple(uses))


def authority_lifetime(old: Certificate, options: Options) -> timedelta:
    """Of a CA that extends or replaces this one."""
    return timedelta(days=options.ca_days or max((old.not_after - old.not_before).days, 3650))
