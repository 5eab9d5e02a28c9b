---
- name: Check the variables and the inventory
  raftmend.etcd.prepare:
  run_once: true  # noqa: run-once[task]

- name: Collect evidence
  ansible.builtin.import_tasks: visit.yml
