---
- name: Use the role in a play of one's own
  hosts: etcd
  gather_facts: false
  vars:
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
    # The lab's disks are in memory, and may be small.
    etcd_quota_backend_bytes: 100000000
  roles:
    - raftmend.etcd.preflight
  post_tasks:
    - name: Find its result in a variable
      ansible.builtin.assert:
        that:
          - preflight_result.findings == []
          - preflight_result.not_checked == []
