---
security_fixes:
  - A host sends only the values that the checks read. Passwords under unusual names or in unusual shapes could reach
    ``evidence.json``, ``--diff`` and ``-vvv``, so treat the evidence of earlier releases as secret.
minor_changes:
  - The variable ``raftmend_until`` pauses an operation after a phase. ``raftmend_rotate_until`` still works.
  - renew_certs and rotate_ca refuse to begin while another operation is unfinished, and print how to finish or undo it.
  - New findings are ``member.cloned``, ``cert.unparsable`` and ``config.loopback_only``.
  - A finding that a member is down names the cause from the log of its latest attempt.
  - explain_log - knows most warnings and errors of etcd 3.3 to 3.7, and reads every output format of journalctl.
  - The check ahead of an upgrade lists every release on the way, and warns of v2 keys and of CRLs that 3.6 cannot read.
bugfixes:
  - No playbook starts a removed member, a copy of another member, or a member of a cluster that a restore has replaced.
    A member that comes back on the wrong data is stopped, and a rollback starts it only if that is safe.
  - A process that would not come back, for example because its program is gone, is no longer restarted.
  - The gate before a restart counts a member only after a linearizable read through it has succeeded.
  - A change that would add a warning or a critical finding is refused unless ``raftmend_allow`` names that finding.
    A setting of your own that moves the data needs ``raftmend_allow=setting``.
  - A restart after which clients can no longer read or write is undone.
  - The peer URL of a learner is not updated on releases of etcd that would make it a voter.
  - A required snapshot that fails stops the run. It comes from a sound voter, and is verified by its hash and its pages.
  - rollback - undoes the last run that began a step, checks all of the undoing first, and names a missing journal or a
    later run.
  - A run locks the hosts before it plans, renews the locks while it works, and gives them back after a failure too.
  - A cluster whose voters have mostly just died is reported as without quorum, although a member still names a leader.
  - A machine with two names in the inventory counts as one host.
  - The files under ``lasting/`` no longer hold settings that would stop etcd 3.6 or the events cluster.
  - An image tag or a target release without a patch number is no longer read as patch 0.
  - A number that is out of range for its variable is refused.
  - certificate - refuses ``content`` that lacks a SAN of a member's present certificate, unless ``raftmend_allow`` names
    ``cert.san_missing``.
  - The finding ``config.tls_not_in_force`` also covers a plain ``listen-client-http-urls``.
  - missing_sans - splits a text at its commas.
