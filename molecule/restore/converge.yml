---
- name: Restore the cluster
  ansible.builtin.import_playbook: raftmend.etcd.restore
  vars:
    raftmend_allow_data_loss: true
    raftmend_allow_downtime: true
    raftmend_restore_from: latest
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
