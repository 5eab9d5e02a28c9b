---
galaxy_info:
  author: The raftmend.etcd maintainers
  description: Move etcd from plain HTTP to mutual TLS, without downtime.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
