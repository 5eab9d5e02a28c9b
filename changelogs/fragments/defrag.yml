---
minor_changes:
  - The playbook and role ``defrag`` defragment the members whose free pages pass a threshold, one at a time and the
    leader last. They compact the history only with ``raftmend_defrag_compact=true``.
bugfixes:
  - The repair of ``storage.nospace`` no longer asks for a second defragmentation when its first request fails, and waits
    until the first has ended. It leaves a lagging member alone, and suspends kubelet so that no liveness probe kills the
    member meanwhile. It also works on a cluster whose quota is turned off.
