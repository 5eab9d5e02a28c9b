"""Plain data, as it comes from the controller and goes back."""

from typing import Any, Dict

Json = Dict[str, Any]
