---
- name: Take node2's address out of its certificate
  hosts: node2
  gather_facts: false
  tasks:
    - name: Reissue it
      ansible.builtin.command:
        argv:
          - "{{ lab_command }}"
          - call
          - reissue
          - node2
          - /etc/ssl/etcd/ssl/member-node2.pem
          - sans=["localhost", "node2", "127.0.0.1"]
      delegate_to: localhost
      changed_when: true

    - name: See that etcdctl fails
      ansible.builtin.command: etcdctl.sh --endpoints https://203.0.113.12:2379 --command-timeout 2s get health
      register: broken
      changed_when: false
      retries: 10
      delay: 0
      until: "'not 203.0.113.12' in broken.stderr"
      failed_when: "'not 203.0.113.12' not in broken.stderr"
