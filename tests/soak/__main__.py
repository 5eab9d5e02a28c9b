"""Seeded rounds of a fault, an operation and a kill, under a steady writer. See docs/lab.md."""

import argparse
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab import Cluster, machine
from tests.tools.installing import CHECKOUT

from .rounds import Play, Round

LOGS = CHECKOUT / "build/soak"


def keep_logs(drawn: Round, play: Play, cluster: Cluster) -> Path:
    parts = [str(drawn), traceback.format_exc(), *(f"{each.args!r}\n{each.output}" for each in play.playbooks)]
    parts += [f"etcd on {host}\n{cluster.etcd_log(host)[-20000:]}" for host in cluster.members if host.alive]
    LOGS.mkdir(parents=True, exist_ok=True)
    path = LOGS / f"{drawn.seed}.log"
    path.write_text("\n\n==== ".join(parts))
    return path


def play_round(seed: int) -> bool:
    """Whether it passed. One that fails prints the command that replays it."""
    drawn, started, failure = Round.draw(seed), time.monotonic(), []
    with Cluster.up(drawn.spec) as cluster:
        play = Play(drawn, cluster)
        try:
            play.play()
        # Whatever goes wrong, the seed is printed and the other rounds go on.
        except Exception as error:
            failure = [f"{type(error).__name__}: {str(error)[:600]}", f"logs: {keep_logs(drawn, play, cluster)}"]
            failure.append(f"replay: make soak SEED={seed} ROUNDS=1")
        finally:
            for playbook in play.playbooks:
                playbook.kill()
    heading = f"{'FAILED' if failure else 'ok':6}  seed {seed}, {time.monotonic() - started:.0f} s: {drawn}"
    print("\n        ".join([heading, *play.events, *failure]) + "\n", end="", flush=True)
    return not failure


def main() -> int | str:
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="that of the first round; the others count on from it")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.jobs) < 1:
        parser.error("--rounds and --jobs must be at least 1")
    if reason := machine.why_unusable():
        return f"soak: {reason}"
    seeds = range(arguments.seed, arguments.seed + arguments.rounds)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failed = [seed for seed, passed in zip(seeds, pool.map(play_round, seeds), strict=True) if not passed]
    print(f"{len(seeds) - len(failed)} of {len(seeds)} rounds passed.")
    for seed in failed:
        print(f"replay: make soak SEED={seed} ROUNDS=1")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
