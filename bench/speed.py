#!/usr/bin/env python3
"""Times refcnt beside libunwind and heaptrack, and prints the tables of docs/performance.md."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.dont_write_bytecode = True
from timing import Command, cost, medians, row, shell, table

BENCH = Path(__file__).resolve().parent
EVENTS = 4_000_000
UNWIND = f"{BENCH}/unwind_only.c -lunwind"
CHURN_SPEC = ["--spec", f"{BENCH}/churn.spec"]


def build(name: str, source: str, flags: str = "") -> str:
    if not Path(name).exists():
        shell(f"gcc -g -O2 -pthread -I{BENCH}/../src/collector {BENCH}/{source} -o {name} {flags}")
    return f"./{name}"


def churn(events: int, depth: int = 16, threads: int = 1) -> Command:
    return [str(events), str(depth), str(threads), "1000"]


def collect(*words: str) -> Command:
    return ["refcnt-collect", *words]


def analyze(*words: str) -> Command:
    """With an empty cache of results, so that a first analysis is what is timed."""
    return ["refcnt-analyze", words[0], "--no-cache", *words[1:]]


def events_in(trace: str) -> int:
    """Refuses a trace with anything missing, since that would make any speed cheap."""
    verdict = json.loads(shell(f"refcnt-analyze leaks --format json {trace} || [ $? = 1 ]"))
    if not verdict["complete"] or verdict["unseen"]:
        sys.exit(f"{trace} is not whole")
    summary = json.loads(shell(f"refcnt-analyze summary --format json {trace}"))
    return sum(int(each[column]) for each in summary for column in ("created", "freed", "gets", "puts"))


def recording(name: str, options: Command, program: Command, idle: Command, unwinding: Command | None) -> None:
    commands = [unwinding] if unwinding else []
    costs = medians(*commands, program, collect(*options, *idle), idle, collect(*options, *program))
    plain, traced_idle, plain_idle, traced = costs[-4:]
    events = events_in("trace.zst")
    ours = (traced.cpu - plain.cpu - (traced_idle.cpu - plain_idle.cpu)) / events * 1e9
    theirs = (costs[0].cpu - plain.cpu) / events * 1e9
    row(name, f"{ours:.0f}", f"{theirs:.0f}" if unwinding else "", f"{ours / theirs:.2f}" if unwinding else "",
        f"{os.path.getsize('trace.zst') / events:.2f}")


def time_recording(_: argparse.Namespace) -> None:
    plain, unwinding = build("churn", "churn.c"), build("churn_unw", "churn.c", f"-DITEM_HOOK=hook {UNWIND}")
    table("Recording", "Workload", "ns/event", "`unw_backtrace` alone", "Ratio", "Bytes/event")
    for name, depth, threads in (("depth 16", 16, 1), ("depth 16, 2 threads", 16, 2), ("depth 48", 48, 1)):
        arguments = churn(EVENTS, depth, threads)
        recording(f"churn, {name}", CHURN_SPEC, [plain, *arguments], [plain, "0"], [unwinding, *arguments])
    arguments = churn(EVENTS)
    recording("churn, no options", [], [plain, *arguments], [plain, "0"], [unwinding, *arguments])
    for name, flags, package in (("GObject", "", "gobject-2.0"), ("GstBuffer", "-DGST", "gstreamer-1.0")):
        program = build(name, "gchurn.c", f"{flags} $(pkg-config --cflags --libs {package})")
        recording(f"churn on {name}", [], [program, *arguments], [program, "0"], None)
    plain, unwinding = build("wide", "wide.c"), build("wide_unw", "wide.c", f"-DUNWIND {UNWIND}")
    for name, workload, events in (("macros in mid-function", "macros", EVENTS), ("2 threads sharing objects", "shared", EVENTS),
                                   ("1,000 frames deep", "deep", EVENTS // 10), ("a million distinct stacks", "stacks", 2_000_000),
                                   ("a million live objects", "live", EVENTS)):
        arguments = [workload, str(events)]
        recording(name, [], [plain, *arguments], [plain, "live", "0"], [unwinding, *arguments])
    annotated, arguments = build("annotated", "wide.c", "-DANNOTATE"), ["macros", str(EVENTS)]
    recording("`refcnt.h`", [], [annotated, *arguments], [annotated, "live", "0"], [unwinding, *arguments])


def time_fixed_costs(_: argparse.Namespace) -> None:
    program, wide = build("churn", "churn.c"), build("wide", "wide.c")
    table("Fixed costs", "Case", "Cost")
    choices: dict[str, Command] = {"with a spec": CHURN_SPEC, "with no options": []}
    for name, options in choices.items():
        idle = collect(*options, program, "0")
        row(f"Start-up {name}, plans cached", f"{medians(idle, rounds=25)[0].wall * 1e3:.1f} ms")
    loop: Command = ["sh", "-c", "for i in $(seq 2000); do /bin/true; done"]
    for name, command in (("with nothing to track", loop), ("with ten events", [wide, "processes", "2000"])):
        plain, traced = medians(command, collect(*command), rounds=3)
        row(f"Each of 2,000 processes {name}", f"{(traced.wall - plain.wall) / 2:.2f} ms")
    annotated, arguments = build("annotated", "wide.c", "-DANNOTATE"), ["macros", "200000000"]
    plain, marked = medians([wide, *arguments], [annotated, *arguments])
    row("A `refcnt.h` macro when not recording", f"{(marked.cpu - plain.cpu) * 5:.2f} ns")


def time_heaptrack(_: argparse.Namespace) -> None:
    program = [build("churn_malloc", "churn.c", "-DMALLOC_EVENTS"), *churn(EVENTS)]
    plain, ours, theirs = medians(program, collect("-o", "malloc.zst", "--preset", "malloc", *program),
                                  ["heaptrack", "-o", "heap", *program], rounds=3)
    table("Beside heaptrack", "Task", "refcnt", "heaptrack", "Ratio", "refcnt's peak")
    added = [each.cpu - plain.cpu for each in (ours, theirs)]
    row("Recording with the `malloc` preset", f"{added[0]:.2f} s", f"{added[1]:.2f} s", f"{added[0] / added[1]:.2f}", "")
    cost(collect(*CHURN_SPEC, build("churn", "churn.c"), *churn(EVENTS)))
    printing, *analyses = medians(
        ["heaptrack_print", "-l1", "-p0", "-a0", "-T0", str(next(Path().glob("heap.*")))],
        analyze("leaks", "trace.zst"), analyze("leaks", "malloc.zst"), ["refcnt-analyze", "load", "-o", "trace.db", "trace.zst"])
    for name, each in zip(("`leaks`", "`leaks` on the `malloc` trace", "`load`"), analyses):
        spent = (each.wall, printing.wall) if name == "`load`" else (each.cpu, printing.cpu)
        row(name, f"{spent[0]:.2f} s", f"{spent[1]:.2f} s", f"{spent[0] / spent[1]:.2f}", f"{each.peak_mb:.0f} MB")


def time_scale(_: argparse.Namespace) -> None:
    program, wide, scale = build("churn", "churn.c"), build("wide", "wide.c"), build("scale", "scale.c")
    table("Scale", "Trace", "Recording, ns/event", "Peak", "`leaks`, ns/event", "Peak")
    commands = [
        *((f"churn, {millions} million events", [program, *churn(millions * 10**6)]) for millions in (4, 100)),
        ("one object, 10 million events", [scale, "hot", "10000000"]),
        ("100,000 stacks on one object", [scale, "stacks", "100000"]),
        ("a million distinct stacks", [wide, "stacks", "2000000"]),
        ("a million live objects", [wide, "live", "4000000"]),
        ("a million leaked objects", [scale, "leaked", "1000000"])]
    for name, command in commands:
        plain, traced, leaks = medians(command, collect(*command), analyze("leaks", "trace.zst"), rounds=1)
        events = events_in("trace.zst")
        row(name, f"{(traced.cpu - plain.cpu) / events * 1e9:.0f}", f"{traced.peak_mb:.0f} MB",
            f"{leaks.cpu / events * 1e9:.0f}", f"{leaks.peak_mb:.0f} MB")


def time_commands(_: argparse.Namespace) -> None:
    traces = {"small.zst": 1000, "large.zst": EVENTS}
    for trace, events in traces.items():
        cost(collect("-o", trace, *CHURN_SPEC, build("churn", "churn.c"), *churn(events)))
    table("Every command", "Command", "23,000 events", "Again", "4 million events", "Again")
    for words in ("leaks {}", "imbalance {}", "check {}", *(f"check --format {each} {{}}" for each in ("json", "csv", "sarif", "junit")),
                  "summary {}", "info {}", "objects {}", "history {} item#7", "callers {}", "tree {}", "tree --format folded {}",
                  "holders --format dot {}", "suppress {}", "diff {} {}", "report -o report.html {}", "sql {} SELECT(count(*))FROM(events)"):
        cells = []
        for trace in traces:
            command = words.replace("{}", trace).split()
            cells += [f"{each.wall * 1e3:.0f} ms" for each in medians(analyze(*command), ["refcnt-analyze", *command], rounds=1)]
        row(f"`{words.split(' {}')[0]}`", *cells)


def large_program_build(units: int) -> str:
    """Each unit has a hundred counted classes in standard containers."""
    header = ("#include <functional>\n#include <map>\n#include <vector>\n"
              "struct Base { int refs = 1; virtual ~Base() {} void get() { refs++; } void put() { if (!--refs) delete this; } };\n"
              "template <class T> struct Ref { T *p; Ref() : p(new T) {} Ref(const Ref &o) : p(o.p) { p->get(); } ~Ref() { p->put(); } };\n"
              "template <class T> void work() { std::map<int, std::vector<Ref<T>>> m; m[1].emplace_back();\n"
              "std::function<void()> f = [m] { m.at(1)[0].p->get(); }; f(); }\n")
    for unit in range(units):
        names = [f"C{unit}_{number}" for number in range(100)]
        Path(f"unit{unit}.cc").write_text(header + "".join(f"struct {name} : Base {{}};\n" for name in names)
                                          + f"static int done = ({', '.join(f'work<{name}>()' for name in names)}, 1);\n")
    Path("main.cc").write_text("int main() {}\n")
    shell("ls unit*.cc main.cc | xargs -P $(nproc) -n 1 g++ -g -O2 -c && g++ unit*.o main.o -o large")
    return "./large"


def time_programs(arguments: argparse.Namespace) -> None:
    programs = [("C++, 800 classes", [large_program_build(8)])]
    if arguments.perf:
        shell(f"{arguments.perf} record -q -g -e cpu-clock:u -F 20000 -o perf.data {build('churn', 'churn.c')} 500000000 2>&1")
        programs.append(("perf report", [str(arguments.perf), "report", "--stdio", "-i", "perf.data"]))
    table("Large programs", "Program", "Size", "Planning", "Untraced", "Traced", "Events", "`leaks`")
    for name, command in programs:
        cold = ["sh", "-c", 'rm -rf cold && XDG_CACHE_HOME=$PWD/cold exec "$@"', "-", *collect("--list", *command)]
        planning, plain, traced, leaks = medians(cold, command, collect(*command), analyze("leaks", "trace.zst"), rounds=1)
        row(name, f"{os.path.getsize(command[0]) / 2**20:.0f} MB", *(f"{each.cpu:.2f} s" for each in (planning, plain, traced)),
            f"{events_in('trace.zst'):,}", f"{leaks.cpu:.2f} s")


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "recording": time_recording, "fixed": time_fixed_costs, "heaptrack": time_heaptrack,
    "scale": time_scale, "commands": time_commands, "programs": time_programs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", help="where refcnt's commands are")
    parser.add_argument("--perf", type=lambda path: Path(path).resolve(), help="Linux perf, built with -g, to time as well")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PATH=f"{arguments.build.resolve()}:{os.environ['PATH']}", XDG_CACHE_HOME=f"{folder}/cache",
                          DEBUGINFOD_URLS="", PERF_BUILDID_DIR=f"{folder}/buildid")
        os.chdir(folder)
        for part in arguments.parts or PARTS:
            PARTS[part](arguments)


if __name__ == "__main__":
    main()
