"""The kinds of finding that a configuration alone can give."""

from __future__ import annotations

from ...common.finding_kinds import Kind

INVALID_VALUE = Kind(
    "config.invalid_value",
    symptom="etcd exits as soon as it starts.",
    cause="A value has a form that this release refuses: a wrong type or unit, a malformed URL, stray quotes, an "
    "unknown cipher name, or an election timeout under five heartbeats.",
    fix="Where the intent is plain, repair writes the value as etcd wants it. Otherwise correct it by hand.",
    errors=(
        "invalid value",
        "invalid boolean value",
        "URL must not contain a path",
        'URL address does not have the form "host:port"',
        "URL scheme must be http, https, unix, or unixs",
        "first path segment in URL cannot contain colon",
        "expected IP in URL for binding",
        "should be at least as 5 times as --heartbeat-interval",
        "unexpected TLS cipher suite",
        "is missing an HTTP/2-required AES_128_GCM_SHA256 cipher",
        "unexpected TLS version",
        "error parsing CompactionRetention",
        "cannot unmarshal",
        "is not a valid flag",
    ),
)
MISSING_SETTING = Kind(
    "config.missing_setting",
    symptom="etcd exits as soon as it starts.",
    cause="One setting needs another that is absent, as an https listener needs a certificate and its key.",
    fix="Add the setting that the finding names. Repair does so where only one value makes sense.",
    errors=(
        "--advertise-client-urls is required when --listen-client-urls is set explicitly",
        "must be provided for client url",
        "cannot listen on TLS for",
        "KeyFile and CertFile must both be present",
        "unsupported compaction mode",
    ),
)
CONFLICT = Kind(
    "config.conflict",
    symptom="etcd exits as soon as it starts.",
    cause="Two settings exclude each other, such as two listeners on one port, or two ways to find the first members.",
    fix="Keep one of them. Repair removes the one that adds nothing, if there is such a one.",
    errors=(
        "bind: address already in use",
        "multiple discovery or bootstrap flags are set",
        "cipher suites cannot be configured when only TLS1.3 is enabled",
    ),
)
FLAG_AND_VARIABLE = Kind(
    "config.flag_and_variable",
    symptom="etcd exits at start, often just after an upgrade to 3.4.",
    cause="One setting is both a flag and an ETCD_ variable. From 3.4 that is fatal, even with equal values.",
    fix="If the values agree, repair removes the flag. If they differ, choose one and remove the other.",
    errors=("conflicting environment variable", "is shadowed by corresponding command-line flag"),
)
HIDDEN_BY_FILE = Kind(
    "config.hidden_by_file",
    symptom="Flags or variables have no effect.",
    cause="With a config file, etcd ignores every other flag and variable. Nothing is merged.",
    fix="Move the settings that you want into the config file, and remove the others.",
    errors=("other configuration command line flags and environment variables will be ignored",),
)
UNKNOWN_SETTING = Kind(
    "config.unknown_setting",
    symptom="etcd exits at start over a flag, or runs as if a variable or YAML key were not there.",
    cause="The name is misspelt, is in the wrong place in the YAML, or belongs to a later release.",
    fix="Repair corrects a plain misspelling that stops etcd; one that would wake a setting is on request.",
    errors=("flag provided but not defined", "unrecognized environment variable"),
)
DROPPED_SETTING = Kind(
    "config.dropped_setting",
    symptom="After an upgrade etcd exits over a flag, or silently runs without a setting.",
    cause="This release, or the one named by raftmend_target_version, no longer takes the setting.",
    fix="Repair replaces it with its successor, or removes it: automatically if it stops etcd now, else on request.",
    errors=("flag provided but not defined", "--logger=capnslog is removed in v3.5"),
)
MANGLED_LINE = Kind(
    "config.mangled_line",
    symptom="The env file looks right, but etcd gets another value or none.",
    cause="systemd, docker and shells read env files differently: export, quotes, a comment after the value, "
    "a byte order mark or a carriage return changes or drops the line.",
    fix="Repair rewrites the line as plain KEY=value: automatically if it stops etcd, on request if that would wake "
    "a setting that has had no effect.",
    errors=("Ignoring invalid environment assignment", "contains whitespaces", "invalid env file"),
)
UNREADABLE = Kind(
    "config.unreadable",
    symptom="The service fails before etcd opens a port.",
    cause="The config file, an env file, the unit or the manifest is missing or malformed.",
    fix="Restore or correct the file that the finding names.",
    errors=("Failed to load environment files", "error converting YAML to JSON", "error unmarshaling JSON"),
)
INITIAL_CLUSTER = Kind(
    "config.initial_cluster",
    symptom="A member with no data exits at start.",
    cause="initial-cluster is malformed, or disagrees with the member's name or its advertised peer URLs. "
    "A member that has data ignores it.",
    fix="Make initial-cluster list this member under its exact name, with exactly its initial-advertise-peer-urls.",
    errors=(
        "couldn't find local name",
        "but missing from --initial-advertise-peer-urls",
        "but missing from --initial-cluster",
        "error setting up initial cluster",
        "has duplicate url",
        "cannot fetch cluster info from peer urls",
    ),
)
LOOPBACK_ONLY = Kind(
    "config.loopback_only",
    symptom="etcd starts and works on its own host, and other hosts are refused.",
    cause="It advertises an address to others, and listens only on loopback, which is its default.",
    fix="Add an address that the others reach to listen-client-urls or listen-peer-urls.",
    errors=("connect: connection refused",),
)
TLS_NOT_IN_FORCE = Kind(
    "config.tls_not_in_force",
    symptom="Certificates are configured, yet traffic is plain text or anyone may connect.",
    cause="A listener is http, auto-tls discards the CA, or TLS keys stand at the top level of the config file.",
    fix="Give every client and peer a certificate first, then put TLS in force one member at a time. "
    "For an http listener, the playbook enable_tls does both.",
    errors=(
        "scheme is HTTP while key and cert files are present",
        "scheme is HTTP while --client-cert-auth is enabled",
    ),
)
NO_CLIENT_AUTH = Kind(
    "config.no_client_auth",
    symptom="A TLS port accepts callers that have no certificate.",
    cause="The listener has no trusted CA or, before 3.4, no client-cert-auth.",
    fix="Give every caller a certificate, then set trusted-ca-file and client-cert-auth, or their peer- forms. "
    "The playbook enable_tls does that.",
)
NO_COMPACTION = Kind(
    "config.no_compaction",
    symptom="The database keeps growing although a retention is set.",
    cause="Up to 3.5 a config file has no default compaction mode, and revision mode reads a duration as trillions "
    "of revisions.",
    fix="Set auto-compaction-mode to periodic. That discards old revisions, so repair does it on request.",
)
FORCE_NEW_CLUSTER = Kind(
    "config.force_new_cluster",
    symptom="After a restart one member is alone in its cluster, and the others are refused.",
    cause="force-new-cluster was left on after a recovery. At every start it removes all other members.",
    fix="On request, the setting is removed. Do that before the member next restarts.",
    errors=("forcing restart of member", "forcing restart member"),
)
UNSAFE_RELEASE = Kind(
    "config.unsafe_release",
    symptom="Members disagree about the data after a crash, or an upgrade leaves them unable to start.",
    cause="etcd 3.5.0 to 3.5.2 can lose writes when killed. 3.3.21 and 3.4.8 can take a sound WAL for a damaged one. "
    "3.3.23, 3.3.24 and 3.4.10 to 3.4.12 demand mode 0700 of the data directory. An upgrade must go one minor release "
    "at a time: to 3.6 from 3.5.32 or later, and to 3.7 from 3.6.11 or later.",
    fix="Take a snapshot, then upgrade to the newest patch of the current minor release before going further.",
    errors=("found data inconsistency with peers", "walpb: crc mismatch", "exist without desired file permission"),
)
UNKNOWN_RELEASE = Kind(
    "config.unknown_release",
    symptom="None.",
    cause="The release is outside the table of settings, so it was judged as the nearest one in it.",
    fix="Read findings about unknown settings with care, and update this collection if etcd is newer than it.",
)
