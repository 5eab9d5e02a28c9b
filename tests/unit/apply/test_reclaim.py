from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import reclaim


@pytest.mark.parametrize(("stale_for", "leases"), [(0, 1), (2, 3), (99, 10)])
def test_the_sizes_are_refreshed_until_a_slow_member_has_counted_its_free_pages(monkeypatch, stale_for, leases):
    monkeypatch.setattr(reclaim, "_COMMIT_SECONDS", 0)
    calls = []
    caller = SimpleNamespace(call=lambda method, _request: calls.append(method) or b"")
    quick = SimpleNamespace(bytes_in_use=lambda: 1 << 20)
    slow = SimpleNamespace(bytes_in_use=lambda: 34 << 20 if len(calls) <= 2 * stale_for else 1 << 20)
    reclaim._refresh_sizes(caller, [quick, slow])
    assert calls == ["Lease/LeaseGrant", "Lease/LeaseRevoke"] * leases
