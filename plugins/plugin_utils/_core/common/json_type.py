"""Plain data, as it comes from hosts and goes into reports."""

from typing import Any

Json = dict[str, Any]
