---
- name: Make hosts that have no etcd
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Take etcd away
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: vacating.remove_etcd
