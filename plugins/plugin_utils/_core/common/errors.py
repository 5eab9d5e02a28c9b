"""The one exception that reaches an operator."""


class RaftmendError(Exception):
    """Bad input or a refused action. The message is complete, and is shown without a traceback."""
