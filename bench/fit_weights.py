#!/usr/bin/env python3
"""Fits the weights in src/analyzer/blame/pair/weights.h to faults whose right lines are known.

Each CASES file has a line of JSON for each fault, as `mutants.py --keep DIR` writes to DIR/cases:
  {"program": "cache", "trace": PATH, "cache": XDG_CACHE_HOME, "right": ["cache.c:49"], "named": ["cache.c:61"]}

An explanation's odds fall by a factor of e for each ten points of its cost. The fit makes the right
explanations as likely as it can, while it pulls each weight towards its hand-set guess. Every
figure that is printed comes from weights that were fitted without the program that it is about.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "src/analyzer/blame/pair/weights.h"
ROW = re.compile(r"X\((\w+), +(-?\d+), +(-?\d+)\)")
POINTS = 10  # for a factor of e
LEVELS = (("high", 0.9), ("medium", 0.6), ("low", 0.0))  # as in schema/settle.sql
NEWTON_STEPS = 12

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Choice:
    """Some explanations, of which one or more are right."""

    program: str
    features: Vector  # a row for each
    is_right: NDArray[np.bool_]
    share: float  # so that each fault counts once, however many objects it has

    def chances(self, weights: Vector) -> Vector:
        costs = self.features @ weights / POINTS
        odds: Vector = np.exp(costs.min() - costs) + 1e-12
        return np.divide(odds, odds.sum())


def object_choice(case: dict[str, Any], explanations: list[dict[str, Any]]) -> tuple[Vector, list[bool]] | None:
    """The distinct explanations of one object, and which are right. None if they teach nothing."""
    right, chosen = set(case["right"]), set(explanations[0]["lines"])
    distinct = {frozenset(each["lines"]): each["features"] for each in reversed(explanations)}
    has_right = any(lines and lines <= right for lines in distinct)
    if not has_right and not chosen <= set(case["named"]):
        return None
    # An object that a leaked one holds has lost nothing itself.
    labels = [lines <= right if lines else not has_right or not chosen for lines in distinct]
    return (np.array(list(distinct.values())), labels) if any(labels) and not all(labels) else None


def case_read(case: dict[str, Any], explain: Path) -> tuple[list[Choice], list[Choice]]:
    """Returns the choices between lines, and the one between the first finding's being right or wrong."""
    environment = {**os.environ, "XDG_CACHE_HOME": case["cache"], "DEBUGINFOD_URLS": ""}
    output = subprocess.check_output([explain, case["trace"]], env=environment, text=True)
    rows = [json.loads(line) for line in output.splitlines()]
    objects = [choice for row in rows if "explanations" in row and (choice := object_choice(case, row["explanations"]))]
    lines = [Choice(case["program"], features, np.array(labels), 1 / len(objects)) for features, labels in objects]
    causes = [row for row in rows if row.get("cause", "") in case["named"][:1]]
    if not causes:
        return lines, []
    doubt = np.array(max(causes, key=lambda row: int(row["references"]))["features"])
    is_right = case["named"][0] in case["right"]
    return lines, [Choice(case["program"], np.array([doubt, 0 * doubt]), np.array([is_right, not is_right]), 1)]


def fit(choices: list[Choice], guesses: Vector, spread: Vector, start: Vector, steps: int) -> Vector:
    """Newton's method. Each weight is expected to lie within about SPREAD points of its guess."""
    weights = start.copy()
    for _ in range(steps):
        slope = (weights - guesses) / spread**2
        curvature = np.eye(len(weights)) / spread**2
        for choice in choices:
            chances = choice.chances(weights)
            wanted = chances * choice.is_right / (chances @ choice.is_right)
            centred = (choice.features - chances @ choice.features) / POINTS
            slope += choice.share * wanted @ centred
            curvature += choice.share * centred.T @ (centred * chances[:, None])
        step = np.linalg.solve(curvature, slope)
        weights -= step / np.abs(step / spread).max(initial=1)
    return weights


def validate(lines: list[Choice], doubts: list[Choice], guesses: Vector, fitted: Vector, spread: Vector) -> None:
    totals, right = Counter[str](), Counter[str]()
    shares = np.zeros(3)
    for program in sorted({choice.program for choice in lines + doubts}):
        weights = fit([choice for choice in lines + doubts if choice.program != program], guesses, spread, fitted, 3)
        for choice in (choice for choice in lines if choice.program == program):
            picks = [choice.is_right[choice.chances(each).argmax()] for each in (guesses, weights)]
            shares += choice.share * np.array([1, *picks])
        for choice in (choice for choice in doubts if choice.program == program):
            level = next(name for name, least in LEVELS if choice.chances(weights)[0] >= least)
            totals[level] += 1
            right[level] += bool(choice.is_right[0])
    print(f"the right line of an object is chosen: {shares[1] / shares[0]:.1%} as guessed, {shares[2] / shares[0]:.1%} as fitted")
    for level, _ in LEVELS:
        print(f"confidence {level}: {right[level]} of {totals[level]} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASES")
    parser.add_argument("--explain", type=Path, default=ROOT / "build/bench/explain", help="built by `make build/bench/explain`")
    parser.add_argument("--spread", type=float, default=0.2, metavar="SHARE", help="how far a weight may stray, as a share of its guess")
    parser.add_argument("--write", action="store_true", help="put the fitted weights in the table")
    options = parser.parse_args()
    cases = [json.loads(line) for path in options.cases for line in path.read_text().splitlines()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        read = list(pool.map(lambda case: case_read(case, options.explain), cases))
    lines, doubts = ([choice for pair in read for choice in pair[part]] for part in (0, 1))
    table = TABLE.read_text()
    rows = ROW.findall(table)
    guesses = np.array([float(guess) for _, guess, _ in rows])
    # Every fault speaks for the weights of doubt, so those need no holding back.
    spread = np.where([name.startswith("DOUBT") for name, _, _ in rows], POINTS, options.spread * np.abs(guesses))
    fitted = fit(lines + doubts, guesses, spread, guesses, NEWTON_STEPS)
    validate(lines, doubts, guesses, fitted, spread)
    if options.write:
        values = iter(fitted)
        TABLE.write_text(ROW.sub(lambda row: f"X({row[1] + ',':<27}{row[2]:>4}, {round(next(values)):>4})", table))


if __name__ == "__main__":
    main()
