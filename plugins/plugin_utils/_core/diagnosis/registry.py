"""Every function under `checks` that is marked with @check or @review runs on every model."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ..inventory.options import Options
from ..model.cluster import Gap, Model
from . import checks
from .findings import Finding

Check = Callable[[Model, Options], Iterable[Finding | Gap]]
# It gets the folded findings, and returns those that take their place.
Review = Callable[[Sequence[Finding], Model, Options], list[Finding]]
_CHECKS: list[Check] = []
_REVIEWS: dict[str, Review] = {}


def check(function: Check) -> Check:
    _CHECKS.append(function)
    return function


def review(subject: str) -> Callable[[Review], Review]:
    """`subject` is reported as unchecked if the function raises."""
    return lambda function: _REVIEWS.setdefault(subject, function)


def all_reviews() -> list[tuple[str, Review]]:
    all_checks()
    return sorted(_REVIEWS.items())


@cache
def all_checks() -> tuple[Check, ...]:
    for family in pkgutil.iter_modules(checks.__path__):
        package = importlib.import_module(f"{checks.__name__}.{family.name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return tuple(sorted(_CHECKS, key=lambda function: (function.__module__, function.__name__)))
