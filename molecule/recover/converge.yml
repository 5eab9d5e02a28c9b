---
- name: Recover the cluster
  ansible.builtin.import_playbook: raftmend.etcd.recover
  vars:
    raftmend_allow_data_loss: true
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
