---
argument_specs:
  main:
    short_description: Gather evidence about etcd from every host
    description: Gather evidence about etcd from every host, for the other roles.
    options:
      raftmend_etcd_group:
        description: The groups whose hosts run etcd. One of them that goes unchecked fails the run.
        type: list
        elements: str
        default:
          - etcd
      raftmend_control_plane_group:
        description: The groups whose hosts run kube-apiserver. A stacked etcd is found there too.
        type: list
        elements: str
        default:
          - kube_control_plane
          - kube-master
      raftmend_client_group:
        description: Further groups to visit, whose hosts hold client certificates.
        type: list
        elements: str
        default: []
      raftmend_etcd_user:
        description: A user to log in as, where etcd's own authentication is on.
        type: str
      raftmend_etcd_password:
        description: The password of C(raftmend_etcd_user). It goes only to a server that the cluster's CA vouches
          for, or to a plain-HTTP member.
        type: str
        no_log: true
      raftmend_timeout:
        description: Seconds that a probe waits.
        type: int
        default: 3
      raftmend_worker_group:
        description: The groups of workers.
        type: list
        elements: str
        default:
          - kube_node
          - kube-node
          - calico_rr
          - calico-rr
