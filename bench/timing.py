"""Runs commands in interleaved rounds, so that a ratio of their costs holds on a noisy machine."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from dataclasses import dataclass

Command = list[str]


@dataclass
class Cost:
    cpu: float  # seconds, of the whole process tree
    wall: float
    peak_mb: float


def cost(command: Command) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"{' '.join(command)} ended with wait status {status}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def medians(*commands: Command, rounds: int = 5) -> list[Cost]:
    """The first round warms the caches, and is left out."""
    table = [[cost(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Cost(
            statistics.median(run.cpu for run in runs),
            statistics.median(run.wall for run in runs),
            statistics.median(run.peak_mb for run in runs),
        )
        for runs in zip(*table)
    ]


def shell(script: str) -> str:
    return subprocess.run(script, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))
