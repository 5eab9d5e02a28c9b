---
- name: Mark the result as failed  # noqa: var-naming[no-jinja]
  ansible.builtin.set_fact:
    "{{ collect_result_name }}": "{{ lookup('ansible.builtin.vars', collect_result_name) | combine({'failed': true}) }}"
  run_once: true  # noqa: run-once[task]

# Ansible quotes these lines of raftmend.etcd. They are not the cause.
- name: Fail
  raftmend.etcd.fail:
  run_once: true  # noqa: run-once[task]
