---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Take TLS away
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: securing.make_plain
