---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Check hosts that have no etcd yet, and change nothing.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
