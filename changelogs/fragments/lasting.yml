---
minor_changes:
  - The kubespray files under ``lasting/`` can be copied over the inventory as they are, with a command that the run
    prints. They replace no file, keep your lists and dictionaries, and add up over several runs.
  - A setting that every member has is kept for the whole group, so that a later member gets it too.
bugfixes:
  - An added SAN was written to ``group_vars/all.yml``, which Ansible ignores beside the directory ``group_vars/all``
    of kubespray's sample inventory.
  - A later round of a run replaced the ``lasting/`` files of an earlier round.
  - A kubeadm patch has a name of its own, and no longer replaces that of an earlier run.
  - The endpoints that kubespray works out itself are no longer pinned in ``etcd_access_addresses``.
  - kubeadm is no longer given the successor of a flag that it writes itself, which would have stopped etcd 3.6.
