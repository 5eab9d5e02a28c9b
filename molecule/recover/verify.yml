---
- name: Judge the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Three voters serve the same data
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: restoring.see_the_saved_state
