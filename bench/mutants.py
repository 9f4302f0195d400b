#!/usr/bin/env python3
"""Breaks the correct programs in bench/mutants, and counts how often refcnt names the right line.

Each mutant has one change: a put removed, a put skipped one time in three, a get removed, or a put
added for a borrowed reference.
The first finding is right if it names a line that the program's markers pair with the changed one.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MARKER = re.compile(r"/\* (takes|gives): ([\w ]+) \*/")
EXTRA = re.compile(r"/\* extra: (.+) \*/")
GET_CALL = re.compile(r"\b(?!g_object_get)\w+_(get|ref)\(|\bINCREF\(")
KINDS = ("removed put", "skipped put", "removed get", "extra put")


@dataclass(frozen=True)
class Mutant:
    program: Path
    kind: str
    line: int
    text: str
    right_lines: frozenset[int]

    def __str__(self) -> str:
        return f"{self.program.name}:{self.line} ({self.kind})"


def markers(lines: list[str], verb: str) -> dict[int, set[str]]:
    found = ((number, MARKER.search(line)) for number, line in enumerate(lines, 1))
    return {number: set(match[2].split()) for number, match in found if match and match[1] == verb}


def mutants_of(program: Path) -> Iterator[Mutant]:
    lines = program.read_text().splitlines()
    takes, gives = markers(lines, "takes"), markers(lines, "gives")

    def mutant(kind: str, number: int, line: str, own: set[str], others: dict[int, set[str]]) -> Mutant:
        text = "\n".join([*lines[: number - 1], line, *lines[number:], ""])
        right = frozenset(other for other, names in others.items() if names & own)
        return Mutant(program, kind, number, text, right)

    for number, names in gives.items():
        put = MARKER.sub("", lines[number - 1]).strip()
        argument = re.search(r"\(([^)].*)\);", put)
        effects = f"(void)({argument[1]});" if argument and re.search(r"--|\w\(", argument[1]) else ";"
        yield mutant(KINDS[0], number, effects, names, takes)
        skip = f"{{ static int turn; if (turn++ % 3 == 1) {effects} else {put} }}"
        yield mutant(KINDS[1], number, skip, names, takes)
    for number, names in takes.items():
        if GET_CALL.search(lines[number - 1]):
            yield mutant(KINDS[2], number, GET_CALL.sub("(", lines[number - 1], 1), names, gives)
    for number, line in enumerate(lines, 1):
        if extra := EXTRA.search(line):
            yield mutant(KINDS[3], number, extra[1], {"extra"}, {number: {"extra"}})


def build(program: Path, text: str, folder: Path, options: argparse.Namespace) -> None:
    compilers = ("clang", "clang++") if options.clang else ("gcc", "g++")
    packages = re.search(r"/\* packages: (.+) \*/", text)
    libraries = subprocess.check_output(["pkg-config", "--cflags", "--libs", packages[1]], text=True) if packages else ""
    (folder / program.name).write_text(text)
    command = [compilers[program.suffix == ".cc"], "-g", "-w", *["-Dnoipa=noinline"] * options.clang, f"-{options.opt}", "-pthread", f"-I{program.parent}"]
    subprocess.run([*command, program.name, "-o", "program", *libraries.split()], cwd=folder, check=True)


@dataclass(frozen=True)
class Outcome:
    trace: Path
    named: list[int | None]  # the line of each finding, worst first
    references_left: int  # at exit, by the counts alone; only asked for if there is no finding


def run(program: Path, text: str, name: str, options: argparse.Namespace) -> Outcome:
    folder = options.work / name
    environment = {**os.environ, "XDG_CACHE_HOME": str(options.work / "cache"), "DEBUGINFOD_URLS": ""}

    def call(*command: str | Path) -> bytes:
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=60, check=False).stdout

    def ask(subcommand: str, *arguments: str) -> Any:
        return json.loads(call(options.build / "refcnt-analyze", subcommand, "--no-cache", "--format", "json", "trace.zst", *arguments))

    if not (folder / "trace.zst").exists():
        folder.mkdir(exist_ok=True)
        build(program, text, folder, options)
        call(options.build / "refcnt-collect", "timeout", "5", "./program")
    named = [(finding.get("blame") or {}).get("line") for finding in ask("check")["findings"]]
    left = 0 if named else ask("sql", "SELECT total(count) AS n FROM objects WHERE fate = 'leaked'")[0]["n"]
    return Outcome(folder / "trace.zst", named, int(left))


def case_line(mutant: Mutant, outcome: Outcome, cache: Path) -> str:
    """Describes a mutant for fit_weights.py."""
    right, named = ([f"{mutant.program.name}:{line}" for line in lines] for lines in (mutant.right_lines, outcome.named))
    return json.dumps({"program": mutant.program.stem, "trace": str(outcome.trace), "cache": str(cache), "right": right, "named": named})


def score(options: argparse.Namespace) -> bool:
    originals = {program: run(program, program.read_text(), program.stem, options) for program in options.programs}
    for program, original in originals.items():
        if original.named:
            sys.exit(f"{program.name} has findings before any change")
    mutants = [mutant for program in options.programs for mutant in mutants_of(program)][:: options.every]
    live, right, clean = Counter[str](), Counter[str](), Counter[str]()

    def run_mutant(mutant: Mutant) -> Outcome:
        name = f"{mutant.program.stem}-{mutant.line}-{mutant.kind.replace(' ', '-')}"
        return run(mutant.program, mutant.text, name, options)

    with ThreadPoolExecutor(os.cpu_count()) as pool, (options.work / "cases").open("w") as cases:
        for mutant, outcome in zip(mutants, pool.map(run_mutant, mutants)):
            named = outcome.named
            # A put that runs only once is never skipped, and one of NULL loses nothing.
            if not named and mutant.kind == KINDS[1] and outcome.references_left <= originals[mutant.program].references_left:
                continue
            print(case_line(mutant, outcome, options.work / "cache"), file=cases)
            is_clean = bool(named) and mutant.right_lines.issuperset(named)
            live[mutant.kind] += 1
            right[mutant.kind] += bool(named) and named[0] in mutant.right_lines
            clean[mutant.kind] += is_clean
            if not is_clean:
                print(f"{mutant}: named {named}, expected {sorted(mutant.right_lines)}", flush=True)
    for kind in filter(live.get, KINDS):
        print(f"{kind}: {right[kind]} of {live[kind]} right ({right[kind] / live[kind]:.0%}), {clean[kind]} with no wrong one")
    return bool(right.total() >= options.at_least * live.total())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=lambda path: Path(path).resolve(), default=sorted(HERE.glob("mutants/*.c*")))
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=HERE.parent / "build", help="where the commands are")
    parser.add_argument("--opt", default="O2", help="optimization level (default: O2)")
    parser.add_argument("--clang", action="store_true", help="build with clang")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth mutant")
    parser.add_argument("--at-least", type=float, default=0, metavar="SHARE", help="fail if fewer are right")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the traces here, reuse those it has, and list them in DIR/cases")
    options = parser.parse_args()
    options.work = (options.keep or Path(tempfile.mkdtemp())).resolve()
    options.work.mkdir(exist_ok=True)
    try:
        return 0 if score(options) else 1
    finally:
        if not options.keep:
            shutil.rmtree(options.work)


if __name__ == "__main__":
    sys.exit(main())
