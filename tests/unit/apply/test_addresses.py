"""In which order the member list follows new addresses, and what the relay passes on."""

import io

import pytest

from plugins.module_utils._host.apply import addresses
from plugins.module_utils._host.etcd import raft_relay
from plugins.module_utils._host.etcd.rpc import encode
from plugins.module_utils._host.protocol import FollowAddresses, MovingMember, Target


def entries(*learners):
    return [
        {"id": name, "name": name, "peer_urls": [f"https://10.0.0.{number}:2380"], "is_learner": name in learners}
        for number, name in enumerate("abc", 1)
    ]


def updates(listed, keeps_learner=False, **moves):
    """Carry them out, as long as etcd would accept each."""
    members = [MovingMember(name, name, {f"10.0.0.{old}": f"10.0.0.{new}"}) for name, (old, new) in moves.items()]
    made = []
    while changes := addresses.next_changes(listed, FollowAddresses(Target("", "etcd"), members, keeps_learner)):
        entry, urls = changes[0]
        assert all(other["peer_urls"] != urls for other in listed)
        entry["peer_urls"] = urls
        made.append(f"{entry['id']} {urls[0].removeprefix('https://10.0.0.')}")
    return made


def test_a_url_is_given_up_before_another_member_takes_it():
    assert updates(entries(), a=(1, 2), b=(2, 3), c=(3, 4)) == ["c 4:2380", "b 3:2380", "a 2:2380"]


def test_in_a_swap_one_member_goes_ahead_under_another_spelling_of_its_new_url():
    assert updates(entries(), a=(1, 2), b=(2, 1)) == ["a 2:02380", "b 1:2380", "a 2:2380"]


def test_the_url_of_a_member_that_stays_is_not_taken():
    with pytest.raises(Exception, match=r"has https://10.0.0.2:2380 for b \(b\), so a cannot get it"):
        updates(entries(), a=(1, 2))


def test_a_learner_keeps_its_url_where_it_would_become_a_voter():
    listed = entries("a")
    with pytest.raises(Exception, match="a keeps its old peer URL"):
        updates(listed, a=(1, 7), b=(2, 8))
    assert listed[1]["peer_urls"] == ["https://10.0.0.8:2380"]
    assert updates(listed, keeps_learner=True, a=(1, 7), b=(2, 8)) == ["a 7:2380"]


def test_only_whole_messages_for_a_member_are_passed_on():
    keep_alive, vote = encode({1: 8, 2: 0, 3: 0}), encode({1: 5, 2: 0xB, 3: 0xA})
    stream = io.BytesIO(b"".join(len(each).to_bytes(8, "big") + each for each in (keep_alive, vote, vote))[:-1])
    assert [raft_relay._next_message(stream), raft_relay._next_message(stream)] == [None, vote]
    with pytest.raises(ValueError, match="ended"):
        raft_relay._next_message(stream)
