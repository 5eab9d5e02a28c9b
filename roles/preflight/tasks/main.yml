---
- name: Check the variables and the inventory
  raftmend.etcd.prepare_preflight:
  run_once: true  # noqa: run-once[task]

# A sick host must not keep the others from being checked. It becomes a finding.
- name: Visit the hosts
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  # kubespray's settings make ssh try a dead host for many minutes.
  timeout: "{{ 36 + 3 * (raftmend_timeout | default(3, true) | int) }}"
  block:
    - name: Look for an etcd that is already there
      raftmend.etcd.collect:
        visit: find

    - name: Look for one on hosts outside the play
      raftmend.etcd.collect:
        visit: find
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]

    - name: Listen on etcd's ports, and try the disk
      raftmend.etcd.preflight:
        visit: examine

    - name: Listen and try the disk on hosts outside the play
      raftmend.etcd.preflight:
        visit: examine
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]

    - name: Try every path
      raftmend.etcd.preflight:
        visit: dial

    - name: Try every path from hosts outside the play
      raftmend.etcd.preflight:
        visit: dial
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]

    - name: Stop listening
      raftmend.etcd.preflight:
        visit: close

    - name: Stop listening on hosts outside the play
      raftmend.etcd.preflight:
        visit: close
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]

- name: Judge the hosts
  raftmend.etcd.analyze:
    source: preflight
  register: preflight_outcome
  run_once: true  # noqa: run-once[task]

- name: End
  ansible.builtin.import_role:
    name: raftmend.etcd.collect
    tasks_from: end
    rolespec_validate: false
  vars:
    collect_result_name: preflight_result
    collect_outcome: "{{ preflight_outcome }}"
