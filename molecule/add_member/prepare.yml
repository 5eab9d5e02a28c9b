---
- name: Prepare the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The third host is no member, and has nothing of etcd
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: changing_members.empty_the_third_host
