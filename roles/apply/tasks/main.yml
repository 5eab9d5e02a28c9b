---
- name: Check the variables and the inventory
  raftmend.etcd.run:
    stage: prepare
    operation: "{{ apply_operation }}"
  run_once: true  # noqa: run-once[task]

- name: Work under the locks
  block:
    # Planning decides what it means that a lock could not be had.
    - name: Lock the hosts
      ignore_errors: true  # noqa: ignore-errors
      ignore_unreachable: true
      block:
        - name: Take the locks
          raftmend.etcd.step:
            lock: take

        - name: Take them on hosts outside the play
          raftmend.etcd.step:
            lock: take
          delegate_to: "{{ item }}"
          loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
          run_once: true  # noqa: run-once[task]

    - name: Collect evidence
      ansible.builtin.import_role:
        name: raftmend.etcd.collect
        tasks_from: visit
        rolespec_validate: false

    - name: Go through the rounds
      ansible.builtin.import_tasks: round.yml

  # After a run_once task has failed, ansible-core 2.16 would skip a block here.
  always:
    - name: Give back the locks
      raftmend.etcd.step:
        lock: release
      ignore_errors: true  # noqa: ignore-errors
      ignore_unreachable: true

    - name: Give them back on hosts outside the play
      raftmend.etcd.step:
        lock: release
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent', 'to_release') }}"
      run_once: true  # noqa: run-once[task]
      ignore_errors: true  # noqa: ignore-errors
      ignore_unreachable: true

- name: Conclude
  raftmend.etcd.run:
    stage: conclude
  register: apply_conclusion
  run_once: true  # noqa: run-once[task]

- name: End
  ansible.builtin.import_role:
    name: raftmend.etcd.collect
    tasks_from: end
    rolespec_validate: false
  vars:
    collect_result_name: "{{ apply_operation }}_result"
    collect_outcome: "{{ apply_conclusion }}"
