---
# What etcd finds in its data directory.
- id: snapshot-file-skipped
  match: [failed to read a snap file, snap file is corrupt, renamed to a broken snap file, "broken snap",
          failed to read empty snapshot, failed to unmarshal snappb.snapshot, failed to unmarshal raftpb.snapshot,
          corrupted snapshot file, unexpected empty snapshot, "cannot read file %s:"]
  causes: data-corrupt disk-failing
  next: etcd skips a damaged raft snapshot, and tries an older one. Take a snapshot now, and check the disk.
- id: wal-check-faulty
  releases: [3.3.21, 3.4.8]
  match: ["walpb: crc mismatch"]
  causes: etcd-bug
  reason: this release checks its WAL wrongly, and refuses one that is sound
  blocks_start: until-changed
  next: Leave the data as it is, and install a later patch release. The check was mended in 3.3.22 and 3.4.9.
- id: wal-damaged
  match: [crc mismatch, "wal: file not found", "wal: snapshot not found", "wal: snapshot mismatch",
          max entry size limit exceeded, conflicting metadata found, "wal: slice bounds out of range",
          do not increase continuously, cannot be repaired, failed to repair wal, cannot use none as id,
          "state.commit %s is out of range", "wal: decoder not found", "unexpected block type",
          "panic: runtime error%s, in %s/wal.(*decoder)"]
  causes: data-corrupt
  reason: its write-ahead log, in member/wal, is damaged or incomplete
  blocks_start: always
  next: >-
    Keep the data directory as it is. While the other members have a quorum, replace this member. If no member has
    sound data, restore a snapshot. (etcd 3.3.21 and 3.4.8 report a crc mismatch in a sound WAL: upgrade those first.)
- id: database-behind
  match: [failed to recover v3 backend from snapshot, recovering backend from snapshot error, of the backend is missing,
          failed to find database snapshot file, does not match with snapshot,
          "failed to find [snapshot-index].snap.db", is older than snapshot index, failed to open snapshot backend]
  causes: data-corrupt
  reason: its database, member/snap/db, is missing or older than its raft snapshot
  blocks_start: always
  next: &replace >-
    Keep the data directory as it is. While the other members have a quorum, replace this member. If no member has
    sound data, restore a snapshot.
- id: data-damaged
  match: ["freepages: failed to get all reachable pages", invalid page type, page expected to be,
          "page %s already freed", invalid freelist page, "page %s has unexpected type", invalid database,
          "database%schecksum error", "database%sfile size too small", "signal sigbus", "bucket %s does not exist",
          failed to find a bucket, failed to unmarshal mvccpb.keyvalue, cannot unmarshal event,
          "panic: runtime error%s, in %sbbolt", failed to restore mvcc store, restore kv error,
          failed to restore alarm store, restore alarms error, "failed to unmarshal 'authpb", unexpected number of key,
          failed to unmarshal user struct, failed to unmarshal role struct, cannot unmarshal confstate,
          "couldn't read members", failed to unmarshal downgrade information, unexpected version format of the,
          failed to unmarshal lease proto item, verification of persisted state failed]
  causes: data-corrupt
  reason: its database, member/snap/db, is damaged
  blocks_start: always
  next: *replace
- id: index-inconsistent
  match: [range failed to find revision pair, range cannot find rev, unexpected smaller revision, empty keyindex,
          non-empty keyindex, unexpected non-empty generations]
  causes: data-corrupt etcd-bug
  reason: its index of keys disagrees with its database
  next: A start builds the index anew. If it fails again, keep the data directory, and replace this member.
- id: raft-snapshot-damaged
  match: [failed to recover from snapshot, recovered store from snapshot error, failed to restore v2 store,
          recovery store error]
  causes: data-corrupt
  reason: its raft snapshot, in member/snap, is damaged
  blocks_start: always
  next: *replace
- id: v2-content
  match: [illegal v2store content, disallowed custom content in v2store, disallowed v2 wal]
  causes: v2-content
  blocks_start: until-changed
  next: >-
    Run this member on etcd 3.5 again, without v2-deprecation=write-only. Move what still uses the v2 API to v3, clear
    the v2 keys through that API, and upgrade only once `etcdutl check v2store` passes.
- id: v2-content-tolerated
  match: [detected custom v2store content, v2 content detected]
  causes: v2-content
  next: etcd runs, but 3.6 refuses such data. Move the v2 keys to v3 before an upgrade; `etcdutl check v2store` tells.
- id: storage-too-new
  match: [failed to validate schema, cannot downgrade storage, changing major storage version is not supported,
          unsupported storage version, cannot create migration plan, cluster cannot be downgraded, invalid downgrade]
  causes: version-skew
  reason: its data belongs to a release of etcd that this one cannot follow
  blocks_start: until-changed
  next: >-
    Run the release that last wrote this data. Change by one minor release at a time, and go back only by a downgrade.
- id: wal-repair-failed
  match: [could not repair, "^failed to repair", failed to create backup file, "^failed to copy", "^failed to truncate",
          "^failed to fsync", "^failed to read file$", "^failed to read file: "]
  causes: data-corrupt disk-failing
  next: >-
    etcd could not cut a torn record off its WAL. Copy the data directory before any other start, and check the disk.
- id: data-dir-ambiguous
  match: [invalid datadir, unknown directory type, unhandled dir type, v2 http proxy has already been deprecated]
  causes: stale-data-dir
  reason: its data directory holds what a v2 proxy left there
  blocks_start: until-changed
  next: Move the directory named proxy out of the data directory. Leave member/ as it is.
- id: stray-file
  verdict: harmless
  match: [found invalid file, ignored file in wal directory, "ignored file %s in wal", unexpected non-snap file,
          unexpected non snapshot file, found orphaned .snap.db file, failed to parse index from filename]
  next: etcd ignores this file. One that ends in .broken is what a repair after a crash left.
