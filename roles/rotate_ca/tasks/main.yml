---
# On the import itself the variable would hold for the whole play.
- name: Rotate, and read the workers from the start
  vars:
    raftmend_workers: true  # noqa: var-naming[no-role-prefix]
  block:
    - name: Rotate
      ansible.builtin.import_role:
        name: raftmend.etcd.apply
        rolespec_validate: false
      vars:
        apply_operation: rotate_ca
