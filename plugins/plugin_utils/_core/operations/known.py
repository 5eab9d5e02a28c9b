"""The operations, by the name that a role gives to the role `apply`."""

from .backup.operation import BACKUP
from .defrag import DEFRAG
from .membership.add import ADDITION
from .membership.remove import REMOVAL
from .renewal.operation import RENEWAL
from .repair import REPAIR
from .restore.recover import RECOVERY
from .restore.restore import RESTORATION
from .rollback.operation import ROLLBACK
from .rotation.operation import ROTATION
from .tls.operation import ENABLE_TLS

OPERATIONS = {
    operation.command: operation
    for operation in (
        REPAIR,
        RENEWAL,
        ROTATION,
        ROLLBACK,
        BACKUP,
        ADDITION,
        REMOVAL,
        RESTORATION,
        RECOVERY,
        DEFRAG,
        ENABLE_TLS,
    )
}
