---
# The result is set last. The `when` of the user's import may read it, and would then skip the failure.
- name: Keep the result  # noqa: var-naming[no-jinja]
  ansible.builtin.set_fact:
    "{{ collect_result_name }}": "{{ collect_outcome }}"
  when: not query('raftmend.etcd.scope', 'failing')
  run_once: true  # noqa: run-once[task]

# Ansible names the host on which a task fails, so that is the host at fault. If all is well, one host asks for all.
- name: See whether the run has failed
  ansible.builtin.include_tasks: fail.yml
  when: inventory_hostname in query('raftmend.etcd.scope', 'failing')
  run_once: "{{ not query('raftmend.etcd.scope', 'failing') }}"  # noqa: run-once[task]
