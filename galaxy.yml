---
namespace: raftmend
name: etcd
version: 0.2.0
readme: README.md
authors:
  - The raftmend.etcd maintainers
description: Find out why etcd is broken, and fix it safely.
license:
  - GPL-3.0-or-later
tags: [database, infrastructure, security, etcd, kubernetes, kubespray, kubeadm, tls]
repository: https://example.org/raftmend/etcd
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - changelogs/.plugin-cache.yaml
  - Makefile
  - build
  - molecule
  - pyproject.toml
  - raftmend-report
  - requirements-dev.txt
  - tests
