---
- name: Remove node3
  ansible.builtin.import_playbook: raftmend.etcd.remove_member
  vars:
    raftmend_member: node3
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
