---
- name: Fail, and leave the result
  block:
    # Ansible quotes these lines of raftmend.etcd. They are not the cause.
    - name: Fail
      raftmend.etcd.fail:
      run_once: true  # noqa: run-once[task]

  always:
    - name: Keep the result of the failed run  # noqa: var-naming[no-jinja]
      ansible.builtin.set_fact:
        "{{ collect_result_name }}": "{{ collect_outcome | combine({'failed': true}) }}"
      run_once: true  # noqa: run-once[task]
