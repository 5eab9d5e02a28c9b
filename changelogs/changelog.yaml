---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: Diagnose and repair etcd under kubespray, kubeadm and systemd,
        renew its certificates, and rotate its CA.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - A playbook fails if ``--limit``, ``--tags`` or ``--skip-tags`` would skip
          it. It used to end with exit code 0. Add an etcd host to the limit, or give
          your ``import_playbook`` the tag ``always``.
        - In a ``rescue``, only the host at fault has ``ansible_failed_result``. It
          used to be the play's first host. Read the role's result instead, such as
          ``diagnose_result.msg``, which every host has.
      bugfixes:
        - A change that would add a warning or a critical finding is refused unless
          ``raftmend_allow`` names that finding. A setting of your own that moves
          the data needs ``raftmend_allow=setting``.
        - A cluster whose voters have mostly just died is reported as without quorum,
          although a member still names a leader.
        - A directory that is made for a new file can be entered by every user, whatever
          the umask of the host.
        - A kube-apiserver's 401 no longer counts as proof that it serves while another
          one restarts. Where none can be asked, a restart of kube-apiserver needs
          ``raftmend_allow_downtime=true``.
        - A kube-apiserver that runs behind a proxy gets its ``NO_PROXY`` mended. ``repair``
          refused that fix.
        - A kubeadm patch has a name of its own, and no longer replaces that of an
          earlier run.
        - A later round of a run replaced the ``lasting/`` files of an earlier round.
        - A log that was not read in time is listed as not checked. Rotated pod logs
          and kubelet's ``podLogsDir`` are read.
        - A machine with two names in the inventory counts as one host.
        - A member that dies while it is probed is no longer said to refuse a certificate.
        - A number that is out of range for its variable is refused.
        - A process that would not come back, for example because its program is gone,
          is no longer restarted.
        - A required snapshot that fails stops the run. It comes from a sound voter,
          and is verified by its hash and its pages.
        - A restart after which clients can no longer read or write is undone.
        - A run locks the hosts before it plans, renews the locks while it works,
          and gives them back after a failure too.
        - A start is no longer offered for a member whose host or data would make
          it fail.
        - A stopped member on kubeadm's first node is no longer taken for the only
          member when no other host is read.
        - An added SAN was written to ``group_vars/all.yml``, which Ansible ignores
          beside the directory ``group_vars/all`` of kubespray's sample inventory.
        - An anonymized report no longer shows the inventory's path in the commands
          of its advice.
        - An image tag or a target release without a patch number is no longer read
          as patch 0.
        - Calico's other certificates under ``/etc/calico/certs`` are no longer taken
          for etcd's.
        - No playbook starts a removed member, a copy of another member, or a member
          of a cluster that a restore has replaced. A member that comes back on the
          wrong data is stopped, and a rollback starts it only if that is safe.
        - The endpoints that kubespray works out itself are no longer pinned in ``etcd_access_addresses``.
        - The files under ``lasting/`` no longer hold settings that would stop etcd
          3.6 or the events cluster.
        - The finding ``config.tls_not_in_force`` also covers a plain ``listen-client-http-urls``.
        - The gate before a restart counts a member only after a linearizable read
          through it has succeeded.
        - The hash of a member with the CORRUPT alarm now counts towards the majority
          that a snapshot or a backup needs.
        - The peer URL of a learner is not updated on releases of etcd that would
          make it a voter.
        - The repair of ``storage.nospace`` no longer asks for a second defragmentation
          when its first request fails, and waits until the first has ended. It leaves
          a lagging member alone, and suspends kubelet so that no liveness probe kills
          the member meanwhile. It also works on a cluster whose quota is turned off.
        - Where most members were not read, a plan no longer takes the quorum for
          lost. It does not restart a member that runs and does not answer, nor a
          kube-apiserver that the other members may serve.
        - certificate - refuses ``content`` that lacks a SAN of a member's present
          certificate, unless ``raftmend_allow`` names ``cert.san_missing``.
        - diagnose - reads the file that ``log-outputs`` or the unit's ``StandardOutput=``
          names, as well as the journal.
        - explain_log - fails on a file in which no line could be read, and reports
          many restarts as a fault.
        - kubeadm is no longer given the successor of a flag that it writes itself,
          which would have stopped etcd 3.6.
        - missing_sans - splits a text at its commas.
        - rollback - undoes the last run that began a step, checks all of the undoing
          first, and names a missing journal or a later run.
      major_changes:
        - diagnose - compares the members' hashes, and names those that differ. A
          member holds its writes while it hashes, so databases above ``raftmend_hash_max_mb``
          are left out. Set it to 0 to ask for no hash.
        - diagnose - gives each member's data a verdict, and names the damaged file.
          It finds data on tmpfs, outside a pod's volumes or under a disk that is
          not mounted, and a cluster that started empty beside its old data.
        - diagnose - names what keeps etcd from running on its host. The findings
          ``host.*`` cover systemd, and ``node.*`` cover kubelet, the container runtime,
          images and volumes.
        - On request, ``repair`` rebuilds a member whose data is lost, damaged, cloned,
          different, removed or of another cluster. It also finishes a join that was
          left halfway. If a playbook of yours has ``member.data_lost``, ``member.removed``,
          ``member.cluster_id_mismatch``, ``member.unstarted``, ``member.learner``
          or ``storage.corrupt`` in ``raftmend_allow``, that is now the consent to
          do so.
        - The playbook ``rotate_ca`` takes your own CA, a root or an intermediate,
          as ``raftmend_ca_cert`` and ``raftmend_ca_key``. It also rotates a cluster
          whose leaves come from an intermediate.
        - The playbook and role ``backup`` save a verified snapshot with a manifest
          on two hosts, now or on a systemd timer. They prune older ones, run a command
          of yours after each, and can try the newest out in a scratch etcd.
        - The playbook and role ``defrag`` defragment the members whose free pages
          pass a threshold, one at a time and the leader last. They compact the history
          only with ``raftmend_defrag_compact=true``.
        - The playbook and role ``enable_tls`` move a cluster from plain HTTP to mutual
          TLS, with no downtime and the same IDs. They also finish a move that was
          left halfway. ``rollback`` takes the move back.
        - The playbook and role ``preflight`` check hosts that have no etcd yet. They
          try every path on ports 2379 and 2380, and check the inventory's addresses,
          names, clocks, proxies and disks. They need ``netaddr`` on the controller,
          which no other playbook does.
        - The playbook and role ``restore`` put a whole cluster back to one snapshot,
          and ``recover`` brings back one whose quorum is lost for good. ``rollback``
          undoes both. All three need ``raftmend_allow_data_loss`` for that.
        - The playbooks and roles ``add_member`` and ``remove_member`` change the
          membership by one host. A new host needs only Python, openssl and systemd,
          and a removed one may be dead.
        - With ``config.address_absent`` in ``raftmend_allow``, one ``repair`` now
          follows hosts to their new addresses also when all have moved, or have taken
          each other's addresses. It keeps the data and the IDs. It also mends the
          other members' ``initial-cluster``, kube-apiserver's own certificate and
          kubeadm's kubeconfigs, and prints commands for what is left.
      minor_changes:
        - A change to ``--etcd-servers-overrides`` needs no entry in ``raftmend_allow``
          if its URLs lead to the same members.
        - A cluster of two voters gets a warning.
        - A failure is counted on the host at fault, and Ansible prints its message
          once.
        - A finding that a member is down names the cause from the log of its latest
          attempt.
        - A lost quorum, a stray etcd, a changed address and a join that was left
          halfway are each one finding.
        - A printed ``ansible-playbook`` command keeps the connection options, the
          groups and the variable files of the run that printed it. It keeps no secret
          and no consent.
        - A running member that no peer can reach now restarts before the other members,
          even if it is the leader.
        - A setting that every member has is kept for the whole group, so that a later
          member gets it too.
        - Advice that has several steps gives numbered commands, each with its host,
          that run as printed.
        - An output directory that cannot be written gives a warning, and no longer
          fails the run.
        - Each member in ``report.json`` has ``data``, with the verdict and how much
          of the files was read.
        - Each printed command names its host and stands on a line of its own, in
          the terminal, in ``report.md`` and in ``report.html``.
        - Every role leaves a result, such as ``diagnose_result`` or ``repair_result``,
          also when it fails or a host is off. AWX and ansible-runner keep it as the
          artifact ``etcd_ROLE_result``, with the settings for the installer.
        - New findings are ``member.cloned``, ``cert.unparsable`` and ``config.loopback_only``.
        - New findings are ``member.superseded``, for hosts that return after a recovery,
          and ``member.restore_unfinished``.
        - New findings are ``storage.backup_failing``, ``storage.backup_overdue``
          and the info ``storage.backup_unscheduled``.
        - New findings report a member that keeps being killed, is out of file descriptors,
          or would not start after a reboot, a database that is mostly free pages,
          and v2 keys ahead of an upgrade.
        - One command diagnoses a node from its own console, with no inventory. See
          ``docs/console.md``.
        - The advice for a lost quorum, for damaged data and for members that differ
          now names these playbooks, in place of steps by hand.
        - The check ahead of an upgrade lists every release on the way, and warns
          of v2 keys and of CRLs that 3.6 cannot read.
        - The file ``raftmend.prom`` has gauges for each database's size and quota,
          and for the last scheduled backup. ``docs/prometheus/alerts.yml`` has alert
          rules, and ``docs/pipelines.md`` has a nightly check.
        - The file ``report.json`` has the new field ``rerun``, and each of its ``stored_members``
          names its ``host`` where that is known. The file ``evidence.json`` has the
          new field ``command_line``.
        - The finding ``apiserver.stale_address`` is now repaired on request. If a
          playbook of yours has it in ``raftmend_allow``, that is now the consent
          to do so.
        - The finding ``config.force_new_cluster`` is repaired on request.
        - The finding ``network.loopback_down`` names a host whose interface ``lo``
          is down.
        - The headline of ``report.html`` tells a lost quorum from one member that
          is down, and its picture names a host that could not be read.
        - The kubespray files under ``lasting/`` can be copied over the inventory
          as they are, with a command that the run prints. They replace no file, keep
          your lists and dictionaries, and add up over several runs.
        - The message with which a run fails names the hosts, the findings, their
          causes and the next command.
        - The new info finding ``member.retired`` names a host that was removed and
          is still in the etcd group.
        - The new variable ``raftmend_new_addresses`` chooses the new address of a
          host that has several.
        - The variable ``raftmend_until`` pauses an operation after a phase. ``raftmend_rotate_until``
          still works.
        - While a finding is critical, the terminal leaves notes of the severity ``info``
          to the reports.
        - With ``raftmend_target_version`` a diagnosis ends in a yes or a no. ``report.json``
          has it under ``upgrade``.
        - explain_log - knows most warnings and errors of etcd 3.3 to 3.7, and reads
          every output format of journalctl.
        - renew_certs and rotate_ca refuse to begin while another operation is unfinished,
          and print how to finish or undo it.
        - repair - starts a kubelet or a runtime that has crashed, and gives a data
          directory back to etcd's user. On request it unmasks, enables or starts
          a unit, and ends a stray etcd.
      release_summary: 'This release mends what 0.1.0 could only name: a lost disk,
        a dead host, a lost quorum and a changed address. It adds

        backups, restores, defragmentation, the move to TLS, and a check of hosts
        before etcd is installed. Evidence, reports

        and journals of 0.1.0 still open. Before you upgrade, read the breaking changes
        and the security fix below, and look

        at what your playbooks have in ``raftmend_allow``, since more findings can
        now be repaired.

        '
      security_fixes:
        - A host sends only the values that the checks read. Passwords under unusual
          names or in unusual shapes could reach ``evidence.json``, ``--diff`` and
          ``-vvv``, so treat the evidence of earlier releases as secret.
    fragments:
      - 0.2.0.yml
      - addresses.yml
      - backup.yml
      - causes-under-etcd.yml
      - defrag.yml
      - enable-tls.yml
      - lasting.yml
      - members.yml
      - own-ca.yml
      - pipelines.yml
      - preflight.yml
      - restore.yml
      - safety.yml
      - words.yml
    release_date: '2026-12-30'
