"""record beside perf record --call-graph dwarf,65528, on Node compiling and computing"""

import re
import statistics
from typing import Dict, List

from bench.harness import Bench, Command, Times, print_overhead, print_ratio, print_times
from support.perf import JITPERF, RECORD, find_perf, jitperf, node
from support.recorder import PLAIN, need_sampling

RATES = [999, 4000]
ALONE = "alone"


def recorders() -> Dict[str, Command]:
    commands: Dict[str, Command] = {ALONE: []}
    for rate in RATES:
        flags = ["-F", str(rate), "--call-graph", "dwarf,65528", "-k", "1", "--"]
        commands[f"perf at {rate} Hz"] = [find_perf(), *RECORD, "-B", *flags]
        commands[f"jitperf at {rate} Hz"] = [JITPERF, *PLAIN, *flags]
    return commands


def compare(bench: Bench, command: Command) -> None:
    """A shell times the program, so that neither recorder's start and end count."""
    folder, commands = bench.folder, recorders()
    program = ["sh", "-c", 'date +%s.%N >times; "$@"; date +%s.%N >>times', "sh", *command]
    times: Times = {name: [] for name in commands}
    sizes: Dict[str, List[float]] = {name: [] for name in commands}
    lost = dict.fromkeys(commands, 0)
    for name in list(commands) * bench.runs:
        bench.seconds([*commands[name], *program], folder)
        start, end = map(float, (folder / "times").read_text().split())
        times[name].append(end - start)
        if name != ALONE:
            sizes[name].append((folder / "perf.data").stat().st_size)
            report = jitperf("report", "-g", "none", "--no-children", "-s", "comm", cwd=folder)
            lost[name] += int(re.findall(r"Total Lost Samples: (\d+)", report.stdout)[0])
        for file in folder.iterdir():
            if file.is_file():
                file.unlink()
    print_times(times)
    for rate in RATES:
        theirs, ours = f"perf at {rate} Hz", f"jitperf at {rate} Hz"
        print(f"  {rate} Hz: {statistics.median(sizes[ours]) / 1e6:.2f} MB against perf's "
              f"{statistics.median(sizes[theirs]) / 1e6:.0f} MB; {lost[ours]} samples lost against "
              f"{lost[theirs]}: {'met' if lost[ours] <= lost[theirs] else 'MISSED'}")
        print_ratio("file, times smaller", sizes[theirs], sizes[ours], 10)
        print_overhead("program's time, beyond that under perf", times[theirs], times[ours], 0)
    print_overhead("program's time, default rate", times[ALONE], times["jitperf at 999 Hz"], 3)


def benchmark(bench: Bench) -> None:
    need_sampling()
    print("  compiling 2,000 functions, on more than one CPU")
    compare(bench, node("churn.js", 2000))
    print("  computing, on one CPU")
    compare(bench, node("chain.js", 25000))
