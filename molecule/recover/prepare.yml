---
- name: Prepare the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Two of three disks die
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: restoring.lose_two_disks
