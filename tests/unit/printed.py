"""The rules for a command in advice. Every diagnosis of a scene is held to them, and so is the source."""

import re

from plugins.plugin_utils._core.common.steps import pieces

PROGRAMS = """
    ansible-playbook auditctl ausearch chmod chown containerd cp crictl ctr df dmesg docker etcdctl etcdutl firewall-cmd
    iostat ip iptables journalctl kill kubeadm kubectl ls mkdir mount mv nft oomctl openssl ping ps sed ss swapoff
    systemctl systemd-analyze timedatectl ufw
"""
_INLINE = re.compile(rf"(?<!: )(?<!Do not run )`((?:{'|'.join(PROGRAMS.split())}) [^`]*)`")


def inline_commands(text):
    """Those in the middle of a sentence. A warning against one is no command."""
    return _INLINE.findall(text)


def hostless_commands(text):
    words = ""
    for piece, is_command in pieces(text):
        if is_command and not re.match(r"(\(\d+\) )?On [^,]+, ", words):
            yield piece
        words = piece
