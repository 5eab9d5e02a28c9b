---
minor_changes:
  - The playbook and role ``preflight`` check hosts that have no etcd yet. They try every path on ports 2379 and 2380,
    and check the inventory's addresses, names, clocks, proxies and disks. They need ``netaddr`` on the controller,
    which no other playbook does.
