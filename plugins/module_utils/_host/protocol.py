"""How an operation on a host ends."""

from typing import Any, Dict

Json = Dict[str, Any]


class StepFailed(Exception):
    """The run must end here. The message is for the operator, and follows the host's name."""
