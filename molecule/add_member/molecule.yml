---
ansible:
  env:
    RAFTMEND_LAB_SPEC: kubespray --apiservers 0
