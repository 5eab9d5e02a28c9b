---
- name: Give the cluster a history
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Write large keys, and delete them
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: defragmenting.write_and_delete
