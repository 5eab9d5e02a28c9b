---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Defragment the etcd members that need it, one at a time.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
