---
- name: See the repair work, and take it back
  hosts: etcd
  gather_facts: false
  vars:
    ask_node2: etcdctl.sh --endpoints https://203.0.113.12:2379 get health
    raftmend_output_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
    raftmend_allow: [cert.san_missing]
    raftmend_fail_on: never
  pre_tasks:
    - name: See that etcdctl works
      ansible.builtin.command: "{{ ask_node2 }} --command-timeout 30s"
      changed_when: false
  roles:
    - raftmend.etcd.rollback
  post_tasks:
    - name: See that the old certificate is served again
      ansible.builtin.command: "{{ ask_node2 }} --command-timeout 2s"
      register: broken
      changed_when: false
      retries: 10
      delay: 0
      until: "'not 203.0.113.12' in broken.stderr"
      failed_when: "'not 203.0.113.12' not in broken.stderr"
