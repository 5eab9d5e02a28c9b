---
- name: Collect evidence
  ansible.builtin.import_role:
    name: raftmend.etcd.collect
    rolespec_validate: false

- name: Diagnose
  raftmend.etcd.analyze:
  register: diagnose_outcome
  run_once: true  # noqa: run-once[task]

- name: End
  ansible.builtin.import_role:
    name: raftmend.etcd.collect
    tasks_from: end
    rolespec_validate: false
  vars:
    collect_result_name: diagnose_result
    collect_outcome: "{{ diagnose_outcome }}"
