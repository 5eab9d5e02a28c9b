---
- name: Renew, and recover from expiry
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The certificate that was due is served anew
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: renewing.see_it_renewed

    - name: A wrong CA key is refused, and one from Ansible Vault signs
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: renewing.sign_with_a_vaulted_key

    - name: An outside CA's answer is installed only if it fits its request
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: renewing.use_an_outside_ca

    - name: The cluster comes back from expired leaves
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: expiring.recover_from_expired_leaves

    - name: The cluster comes back from an expired CA
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: expiring.recover_from_an_expired_ca

    - name: The cluster comes back from a CA that expired while it ran
      ansible.builtin.import_tasks: ../_shared/tasks/step.yml
      vars:
        step: expiring.recover_from_a_ca_that_expired_in_use
