"""A rotation that the release at 17a4790 began is finished, and then taken back run by run, under a writer."""

import re
import shlex
import subprocess

import pytest
from cryptography import x509

from tests.lab import Spec, SteadyWriter
from tests.lab.controller import CHECKOUT
from tests.scenarios.observing import (
    accepts,
    assert_clean,
    credentials,
    leaves,
    never_two_members_down,
    refuse,
    succeed,
)

RELEASE = "17a4790"


@pytest.fixture
def released(tmp_path):
    """A collections path with the release in it."""
    collection = tmp_path / "released/ansible_collections/raftmend/etcd"
    collection.mkdir(parents=True)
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE], check=True, stdout=subprocess.PIPE)
    subprocess.run(["tar", "-x", "-C", collection], input=archive.stdout, check=True)
    return tmp_path / "released"


def id_of(run):
    assert run.rc == 0, run.output
    return re.search(r"To undo it[^\n]*\n?.*raftmend_run=(\S+)", run.output)[1]


def printed_commands(run):
    """The arguments of each rollback that a refusal names, from the playbook's name on."""
    found = re.findall(r"ansible-playbook -i \S+ raftmend\.etcd\.rollback (-e raftmend_run=[0-9a-f-]+)", run.output)
    return [shlex.split(words) for words in dict.fromkeys(found)]


def authorities(cluster):
    return [x509.load_pem_x509_certificates(host.read_bytes(cluster.paths(host).ca)) for host in cluster.members]


def test_a_rotation_that_the_release_paused_is_finished_and_goes_back_whole(lab, released):
    cluster = lab(Spec("kubespray", apiservers=0))
    old, old_leaves, old_client = cluster.ca(), leaves(cluster), credentials(cluster, cluster["node1"])
    with SteadyWriter(cluster, rate=10) as writer, never_two_members_down(cluster):
        first = id_of(cluster.playbook("rotate_ca", vars={"raftmend_rotate_until": "trust"}, collections=released))
        finishing = succeed(cluster, "rotate_ca")
        assert "PHASE prepare" not in finishing.output
        assert_clean(finishing)
        second, new, new_client = id_of(finishing), cluster.ca(), credentials(cluster, cluster["node1"])
        assert authorities(cluster) == [[new.certificate]] * 3 and new.certificate != old.certificate
        for host in cluster.members:
            assert accepts(cluster, host, new_client) and not accepts(cluster, host, old_client)

        renewal = id_of(succeed(cluster, "renew_certs", "--limit", "node1", renew_all=True))
        refuse(cluster, "rollback", f"The later run {renewal} (renew_certs)", run=second)
        refused = refuse(cluster, "rollback", f"The later run {second} (rotate_ca)", run=first)
        assert "raftmend_allow" not in refused.output
        commands = printed_commands(refused)
        assert commands == [["-e", f"raftmend_run={run}"] for run in (renewal, second)]

        succeed(cluster, "rollback", *commands[0])
        journal = f"/var/lib/raftmend/runs/{second}"
        cluster["node3"].run(f"mv {journal} /root/journal")
        refuse(cluster, "rollback", "node3 took part in it, and its journal there is missing", run=second)
        cluster["node3"].run(f"mv /root/journal {journal}")
        succeed(cluster, "rollback", *commands[1])
        assert_clean(succeed(cluster, "rollback", run=first))
        writer.wait_for_write()
    assert writer.lost() == []
    assert (leaves(cluster), cluster.ca().key_pem) == (old_leaves, old.key_pem)
    assert authorities(cluster) == [[old.certificate]] * 3
    for host in cluster.members:
        assert accepts(cluster, host, old_client) and not accepts(cluster, host, new_client)
        assert host.run("find /etc -name 'next-*-ca.*'").stdout == ""
