---
- name: Move to TLS
  ansible.builtin.import_playbook: raftmend.etcd.enable_tls
  vars:
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
