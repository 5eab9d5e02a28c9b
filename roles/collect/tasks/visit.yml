---
# A sick host must not keep the others from being diagnosed. The diagnosis says what went unchecked.
- name: Visit the hosts
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  # kubespray's settings make ssh try a dead host for many minutes.
  timeout: "{{ 36 + 3 * (raftmend_timeout | default(3, true) | int) }}"
  block:
    - name: Find etcd and kube-apiserver
      raftmend.etcd.collect:
        visit: find

    # Both visits in one task, since each task costs time even where it has nothing to do.
    - name: Visit the hosts outside the play
      raftmend.etcd.collect:
        visit: "{{ item.0 }}"
      delegate_to: "{{ item.1 }}"
      loop: "{{ ['find', 'inspect'] | product(query('raftmend.etcd.scope', 'absent')) | list }}"
      loop_control:
        label: "{{ item.0 }}"
      run_once: true  # noqa: run-once[task]

    - name: Read certificates and try every path
      raftmend.etcd.collect:
        visit: inspect
