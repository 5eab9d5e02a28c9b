---
- name: Prepare the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: node3 is no member, and has nothing of etcd
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: changing_members.empty_the_third_host
