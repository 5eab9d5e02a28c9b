---
- name: Change a setting with the module
  hosts: etcd
  gather_facts: false
  tasks:
    - name: Snapshot more often
      raftmend.etcd.setting:
        name: snapshot-count
        value: 4321
        restart: true
