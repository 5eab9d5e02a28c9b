# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: setting
short_description: Change a setting of etcd or kube-apiserver, wherever it comes from
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Finds the env file, unit, drop-in, YAML config or pod manifest that holds the setting, and changes only that line.
  - A configuration that the installed release would not start with is refused.
  - The change is journalled on the host, so the playbook C(raftmend.etcd.rollback) undoes it. It needs root.
attributes:
  check_mode:
    description: Reports what would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows the change. No password and no private key is ever part of it.
    support: full
options:
  name:
    description:
      - The setting, as a flag (V(snapshot-count)) or as a variable (V(ETCD_SNAPSHOT_COUNT)).
      - For kube-apiserver, one of its C(--etcd-) flags.
    type: str
    required: true
  value:
    description: Its value, spelt as for the flag. A list is joined with commas.
    type: raw
  state:
    description: V(absent) removes the setting from every place that has it.
    type: str
    choices: [present, absent]
    default: present
  program:
    description: Whose setting it is.
    type: str
    choices: [etcd, kube-apiserver]
    default: etcd
  service:
    description: The unit's name or the manifest's path, where the host has more than one, as with V(etcd-events).
    type: str
  restart:
    description:
      - Restart the process if the others form a quorum without it, and undo the change if it does not come back.
      - Hosts then take turns, and none follows one that failed. A leader hands over first.
      - Before a restart it locks every etcd and control-plane host of the inventory, also outside C(--limit), so that
        no other playbook restarts anything meanwhile. If this host is in neither group, it locks the play's hosts.
        A working member restarts only if as many hosts could be locked as a quorum has members.
      - A static pod needs V(true), since kubelet restarts it as soon as its manifest changes.
    type: bool
    default: false
  allow_downtime:
    description:
      - Consent to restart the only member.
      - The module sees one host, so any working kube-apiserver needs this too. To roll several with no outage, give
        C(raftmend_apiserver_settings) to the playbook C(raftmend.etcd.repair).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Raise the quota, from the next restart on
  raftmend.etcd.setting:
    name: quota-backend-bytes
    value: 4294967296

- name: Snapshot more often, restarting one member at a time
  raftmend.etcd.setting:
    name: snapshot-count
    value: 5000
    restart: true

- name: Remove a setting
  raftmend.etcd.setting:
    name: ETCD_METRICS
    state: absent
    restart: true
"""

RETURN = r"""
restarted:
  description: Whether the process was restarted, or in check mode would be.
  returned: success
  type: bool
restart_needed:
  description: The files were changed, and the process will see that only at its next start.
  returned: success
  type: bool
notes:
  description: What the operator should know, such as that the installer will undo the change.
  returned: success
  type: list
  elements: str
lasting:
  description: The kubespray variables, or the kubeadm configuration and patches, that keep the change, by file name.
  returned: success
  type: dict
run:
  description: The id for C(raftmend_run). All tasks of one playbook share it.
  returned: changed, and not in check mode
  type: str
  sample: 20260301-101500-7a3f
"""
