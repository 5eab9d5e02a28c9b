---
argument_specs:
  main:
    short_description: Explain a log file of etcd, etcdctl, kube-apiserver or kubelet
    description: Explain a log file of etcd, etcdctl, kube-apiserver or kubelet.
    options:
      raftmend_log:
        description: The file that C(explain_log) reads.
        type: str
