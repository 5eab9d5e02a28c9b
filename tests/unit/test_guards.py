"""The list that `make test-guards` works through still fits the source."""

import pytest

from tests.tools import guards
from tests.tools.installing import CHECKOUT


@pytest.mark.parametrize("guard", guards.listed(), ids=str)
def test_a_listed_guard_can_be_disabled(guard):
    assert guard.disabled_source(CHECKOUT) != (CHECKOUT / guard.entry["file"]).read_text()
