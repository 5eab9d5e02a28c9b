"""The operations, by the name that a role gives to the role `apply`."""

from .renewal import RENEWAL
from .repair import REPAIR
from .rotation import ROTATION
from .undoing import ROLLBACK

OPERATIONS = {operation.command: operation for operation in (REPAIR, RENEWAL, ROTATION, ROLLBACK)}
