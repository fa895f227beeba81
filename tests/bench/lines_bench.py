"""source lines and inlined calls beside perf's, in a large C++ program with debug information"""

import dataclasses
from pathlib import Path

from bench.harness import Bench, print_ratio, print_times
from bench.inputs import describe
from support.perf import JITPERF, find_perf, record
from support.tools import run

UNITS, EVERY, MOST_RUNS = 100, 25, 1


def build_program(folder: Path) -> Path:
    """Links many private copies of one unit, and runs some of them."""
    run("g++", "-O2", "-g", "-c", Path(__file__).with_name("templates.cc"), cwd=folder)
    run("ld", "-r", "--force-group-allocation", "-o", "unit.o", "templates.o", cwd=folder)
    for number in range(UNITS):
        run("objcopy", f"--redefine-sym=unit=unit{number}", f"--keep-global-symbol=unit{number}",
            "unit.o", f"{number}.o", cwd=folder)
    hot = range(EVERY - 1, UNITS, EVERY)
    (folder / "main.c").write_text(
        "".join(f"unsigned long unit{number}(unsigned);\n" for number in hot) +
        "int main(void) {" + "".join(f"unit{number}(1500);" for number in hot) + "}\n")
    run("gcc", "-o", "program", "main.c", *(f"{number}.o" for number in range(UNITS)), "-lstdc++",
        "-static", "-Wl,--allow-multiple-definition", cwd=folder)
    return folder / "program"


def benchmark(bench: Bench) -> None:
    program = build_program(bench.folder)
    recording = record(program, cwd=bench.folder, frequency=1000)
    describe(f"a binary of {program.stat().st_size >> 20} MiB", recording)
    for view in ["--sort", "srcline", "--no-children", "-g", "none"], ["--inline"]:
        name = " ".join(view[:2])
        report = ["report", "--stdio", "-i", str(recording), *view]
        times = dataclasses.replace(bench, runs=min(bench.runs, MOST_RUNS)).measure(
            {f"perf report {name}": [find_perf(), *report]},
            {f"jitperf report {name}": [JITPERF, *report]})
        print_times(times)
        theirs, ours = times.values()
        print_ratio(f"{name}, times faster", theirs, ours, 50)
