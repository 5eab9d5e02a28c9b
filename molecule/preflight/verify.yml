---
- name: Judge the hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Nothing is left behind
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: vacating.see_no_listener
