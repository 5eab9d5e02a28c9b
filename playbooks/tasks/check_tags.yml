---
- name: Check that the tags do not skip this playbook
  raftmend.etcd.check_tags:
  run_once: true  # noqa: run-once[task]
  # A run without --tags and --skip-tags has no such task.
  tags: "{{ 'never' if 'all' in ansible_run_tags and not ansible_skip_tags else 'always' }}"
