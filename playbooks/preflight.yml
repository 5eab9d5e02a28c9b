---
- name: Check hosts before etcd is installed
  hosts: "{{ query('raftmend.etcd.scope') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Check the tags
      ansible.builtin.import_tasks: tasks/check_tags.yml

    - name: Check the hosts
      ansible.builtin.import_role:
        name: raftmend.etcd.preflight
        # The role checks its variables itself, with better messages.
        rolespec_validate: false
