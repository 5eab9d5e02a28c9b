---
ansible:
  env:
    RAFTMEND_LAB_SPEC: kubespray --apiservers 0
# A second run is a second restore.
scenario:
  test_sequence: [create, prepare, converge, verify, destroy]
