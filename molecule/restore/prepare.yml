---
- name: Prepare the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Back up, and write again
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: restoring.back_up_and_write
