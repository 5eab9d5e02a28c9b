---
- name: Analyze saved evidence
  hosts: "{{ query('raftmend.etcd.scope', 'controller') }}"
  strategy: linear
  gather_facts: false
  become: false
  tasks:
    - name: Check the tags
      ansible.builtin.import_tasks: tasks/check_tags.yml

    - name: Analyze
      ansible.builtin.import_role:
        name: raftmend.etcd.analyze
        # The role checks its variables itself, with better messages.
        rolespec_validate: false
