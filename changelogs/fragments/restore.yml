---
minor_changes:
  - The playbook and role ``restore`` put a whole cluster back to one snapshot, and ``recover`` brings back one whose
    quorum is lost for good. ``rollback`` undoes both. All three need ``raftmend_allow_data_loss`` for that.
  - New findings are ``member.superseded``, for hosts that return after a recovery, and ``member.restore_unfinished``.
  - The advice for a lost quorum, for damaged data and for members that differ now names these playbooks, in place of
    steps by hand.
