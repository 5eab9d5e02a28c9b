---
# Ansible names the host on which a task fails, so that is the host at fault. If all is well, one host asks for all.
- name: See whether the run has failed
  ansible.builtin.include_tasks: fail.yml
  when: inventory_hostname in query('raftmend.etcd.scope', 'failing')
  run_once: "{{ not query('raftmend.etcd.scope', 'failing') }}"  # noqa: run-once[task]
