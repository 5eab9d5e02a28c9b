---
- name: Defragment
  ansible.builtin.import_playbook: raftmend.etcd.defrag
  vars:
    raftmend_defrag_compact: true
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
