---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Every port demands a certificate
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: securing.see_only_mutual_tls
