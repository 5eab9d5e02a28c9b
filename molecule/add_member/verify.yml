---
- name: Judge the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Three voters serve
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: changing_members.see_three_voters
