---
- name: Judge the databases
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Every member has a small database, with the same keys
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: defragmenting.see_small_databases
