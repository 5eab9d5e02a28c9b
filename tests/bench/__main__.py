"""Measure the playbooks in the lab, and print a table. Name benchmarks to run only those."""

import sys

from tests.lab import machine

from . import backup, changes, defrag, diagnosis, members, offline, tls

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        diagnosis.small,
        diagnosis.large,
        diagnosis.huge_log,
        changes.certificates,
        changes.rotation,
        tls.enable_tls,
        members.rebuild,
        members.large_rebuild,
        backup.large_backup,
        defrag.defragmentation,
        offline.many_hosts,
    )
}


def main(names: list[str]) -> int | str:
    if reason := machine.why_unusable():
        return reason
    if unknown := set(names) - set(BENCHMARKS):
        return f"There is no benchmark {unknown.pop()}. Choose from {', '.join(BENCHMARKS)}."
    print("| work | measured | at most | |\n|---|---|---|---|")
    missed = 0
    for name in names or BENCHMARKS:
        for row in BENCHMARKS[name]():
            print(row, flush=True)
            missed += row.met is False
    return f"{missed} targets were missed." if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
