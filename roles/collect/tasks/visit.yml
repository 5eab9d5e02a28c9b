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

    - name: Find them on hosts outside the play
      raftmend.etcd.collect:
        visit: find
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]

    - name: Read certificates and try every path
      raftmend.etcd.collect:
        visit: inspect

    - name: Read and try them on hosts outside the play
      raftmend.etcd.collect:
        visit: inspect
      delegate_to: "{{ item }}"
      loop: "{{ query('raftmend.etcd.scope', 'absent') }}"
      run_once: true  # noqa: run-once[task]
