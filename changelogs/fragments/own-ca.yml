---
minor_changes:
  - The playbook ``rotate_ca`` takes your own CA, a root or an intermediate, as ``raftmend_ca_cert`` and
    ``raftmend_ca_key``. It also rotates a cluster whose leaves come from an intermediate.
