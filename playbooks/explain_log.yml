---
- name: Explain a log file
  hosts: "{{ query('raftmend.etcd.scope', 'controller') }}"
  strategy: linear
  gather_facts: false
  become: false
  tasks:
    - name: Check the tags
      ansible.builtin.import_tasks: tasks/check_tags.yml

    - name: Explain the log
      ansible.builtin.import_role:
        name: raftmend.etcd.explain_log
        # The action checks the path itself, and validation makes ansible-core 2.16 print a deprecation warning.
        rolespec_validate: false
