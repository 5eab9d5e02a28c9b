---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Put a whole etcd cluster back to one snapshot.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
