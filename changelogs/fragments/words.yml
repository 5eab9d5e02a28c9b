---
minor_changes:
  - A printed ``ansible-playbook`` command keeps the connection options, the groups and the variable files of the run
    that printed it. It keeps no secret and no consent.
  - Each printed command names its host and stands on a line of its own, in the terminal, in ``report.md`` and in
    ``report.html``.
  - The message with which a run fails names the hosts, the findings, their causes and the next command.
  - While a finding is critical, the terminal leaves notes of the severity ``info`` to the reports.
  - The headline of ``report.html`` tells a lost quorum from one member that is down, and its picture names a host that
    could not be read.
  - The finding ``config.force_new_cluster`` is repaired on request.
  - The file ``report.json`` has the new field ``rerun``, and each of its ``stored_members`` names its ``host`` where that
    is known. The file ``evidence.json`` has the new field ``command_line``.
bugfixes:
  - An anonymized report no longer shows the inventory's path in the commands of its advice.
