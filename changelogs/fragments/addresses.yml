---
minor_changes:
  - With ``config.address_absent`` in ``raftmend_allow``, one ``repair`` now follows hosts to their new addresses also
    when all have moved, or have taken each other's addresses. It keeps the data and the IDs. It also mends the other
    members' ``initial-cluster``, kube-apiserver's own certificate and kubeadm's kubeconfigs, and prints commands for
    what is left.
  - The new variable ``raftmend_new_addresses`` chooses the new address of a host that has several.
  - The finding ``apiserver.stale_address`` is now repaired on request. If a playbook of yours has it in
    ``raftmend_allow``, that is now the consent to do so.
