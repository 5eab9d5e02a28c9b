"""The phases of the move to TLS. Each names the changes that it makes, in the plan and in the journals."""

from __future__ import annotations

from enum import Enum

COMMAND = "enable_tls"


class TlsPhase(Enum):
    PREPARE = "make a CA"
    LEAVES = "give every host its certificates and the CA file"
    OPEN = "load the certificates, and open a temporary TLS port beside each plain client port"
    PEERS = "move the peers to TLS"
    CLIENTS = "move the kube-apiservers to TLS"
    CLOSE = "close plain HTTP, and demand a certificate on the client ports"
    RETURN = "move the kube-apiservers back to the original ports"
    TIDY = "close the temporary ports"

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def id(self) -> str:
        return f"tls.{self.word}"


# Those that change settings, and so restart services.
ROLLING = tuple(phase for phase in TlsPhase if phase not in (TlsPhase.PREPARE, TlsPhase.LEAVES))
