---
- name: Move to TLS
  ansible.builtin.import_role:
    name: raftmend.etcd.apply
    rolespec_validate: false
  vars:
    apply_operation: enable_tls
