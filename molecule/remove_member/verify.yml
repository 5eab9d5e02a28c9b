---
- name: Judge the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Two voters serve, and node3 stays off
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: changing_members.see_two_voters
