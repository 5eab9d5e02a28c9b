---
minor_changes:
  - Every role leaves a result, such as ``diagnose_result`` or ``repair_result``, also when it fails or a host is off.
    AWX and ansible-runner keep it as the artifact ``etcd_ROLE_result``, with the settings for the installer.
  - A failure is counted on the host at fault, and Ansible prints its message once.
  - With ``raftmend_target_version`` a diagnosis ends in a yes or a no. ``report.json`` has it under ``upgrade``.
  - The file ``raftmend.prom`` has gauges for each database's size and quota, and for the last scheduled backup.
    ``docs/prometheus/alerts.yml`` has alert rules, and ``docs/pipelines.md`` has a nightly check.
  - One command diagnoses a node from its own console, with no inventory. See ``docs/console.md``.
  - An output directory that cannot be written gives a warning, and no longer fails the run.
breaking_changes:
  - A playbook fails if ``--limit``, ``--tags`` or ``--skip-tags`` would skip it. It used to end with exit code 0. Add an
    etcd host to the limit, or give your ``import_playbook`` the tag ``always``.
  - In a ``rescue``, only the host at fault has ``ansible_failed_result``. It used to be the play's first host. Read the
    role's result instead, such as ``diagnose_result.msg``, which every host has.
bugfixes:
  - Where most members were not read, a plan no longer takes the quorum for lost. It does not restart a member that runs
    and does not answer, nor a kube-apiserver that the other members may serve.
  - A stopped member on kubeadm's first node is no longer taken for the only member when no other host is read.
