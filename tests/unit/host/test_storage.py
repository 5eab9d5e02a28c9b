import os

from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._host.etcd.protobuf import fields_of
from plugins.module_utils._host.etcd.storage import describe_storage

# The first bytes of a WAL, as etcd with its default settings wrote them.
HEADER = bytes.fromhex(
    "040000000000008408041000000000002000000000000000080110bb81c7fc051a1608cdd2918bd2b881cf8e0110b298eaf1948386fccd01"
)


def storage_with(tmp_path, data):
    (tmp_path / "member/wal").mkdir(parents=True)
    (tmp_path / "member/wal/0000000000000000-0000000000000000.wal").write_bytes(data)
    return describe_storage(str(tmp_path))


def test_a_wal_says_whose_it_is(tmp_path):
    storage = storage_with(tmp_path, HEADER)
    assert (storage["member_id"], storage["cluster_id"]) == ("8e9e05c52164694d", "cdf818194e3a8c32")


def test_a_wal_that_is_cut_short_names_nobody(tmp_path):
    storage = storage_with(tmp_path, HEADER[:30])
    assert (storage["has_wal"], storage["member_id"]) == (True, None)


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "0.wal")
    assert describe_storage(str(tmp_path), str(tmp_path))["member_id"] is None


def test_a_missing_directory_has_the_space_of_its_parent(tmp_path):
    storage = describe_storage(str(tmp_path / "no/such"))
    assert (storage["has_wal"], storage["mode"]) == (False, None)
    assert storage["total_bytes"] > 0


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.binary(max_size=40))
def test_any_bytes_are_read_or_refused(data):
    try:
        fields = fields_of(data)
    except ValueError:
        return
    assert all(isinstance(value, int) or value in data for value in fields.values())
