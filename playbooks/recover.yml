---
- name: Recover etcd from a lost quorum
  hosts: "{{ query('raftmend.etcd.scope') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Recover
      ansible.builtin.import_role:
        name: raftmend.etcd.recover
        # The role checks its variables itself, with better messages.
        rolespec_validate: false
