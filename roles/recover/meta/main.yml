---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Bring back an etcd cluster whose quorum is lost for good.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
