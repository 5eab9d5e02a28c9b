---
minor_changes:
  - The playbook and role ``enable_tls`` move a cluster from plain HTTP to mutual TLS, with no downtime and the same IDs.
    They also finish a move that was left halfway. ``rollback`` takes the move back.
  - A running member that no peer can reach now restarts before the other members, even if it is the leader.
  - A change to ``--etcd-servers-overrides`` needs no entry in ``raftmend_allow`` if its URLs lead to the same members.
bugfixes:
  - A directory that is made for a new file can be entered by every user, whatever the umask of the host.
