---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Carry out an operation under the locks, for the other roles.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
