"""How host code says that it cannot go on."""


class StepFailed(Exception):
    """The run must end here. The message is for the operator, and follows the host's name."""
