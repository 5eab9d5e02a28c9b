---
- name: Rotate etcd's CA
  hosts: "{{ query('raftmend.etcd.scope') }}"
  strategy: linear
  gather_facts: false
  become: true
  vars:
    raftmend_workers: true
  tasks:
    - name: Check the tags
      ansible.builtin.import_tasks: tasks/check_tags.yml

    - name: Rotate
      ansible.builtin.import_role:
        name: raftmend.etcd.rotate_ca
        # The role checks its variables itself, with better messages.
        rolespec_validate: false
