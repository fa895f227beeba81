"""Runs benchmarks. Each is a file NAME_bench.py here, with a title for its docstring and a
function benchmark(bench: Bench)."""

import argparse
import importlib
import os
import platform
from pathlib import Path

import pytest

from bench.harness import Bench
from support.perf import find_perf
from support.tools import run, scratch_folder

NAMES = sorted(path.stem.removesuffix("_bench")
               for path in Path(__file__).parent.glob("*_bench.py"))


def run_benchmark(name: str, runs: int) -> None:
    module = importlib.import_module(f"bench.{name}_bench")
    with scratch_folder() as folder:
        file_system = run("stat", "--file-system", "--format=%T", folder).stdout.strip()
        print(f"\n{name}: {module.__doc__} ({file_system})", flush=True)
        try:
            module.benchmark(Bench(folder, runs))
        except pytest.skip.Exception as reason:
            print(f"  skipped: {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH=...")
    parser.add_argument("--runs", type=int, default=5, help="turns for each command")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    options = parser.parse_args()
    if options.runs < 1 or not set(options.names) <= set(NAMES):
        parser.error(f"give one run or more, and names among {', '.join(NAMES)}")
    print(f"{run(find_perf(), '--version').stdout.strip()}, {platform.machine()}, "
          f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}, {options.runs} runs")
    for name in options.names or NAMES:
        run_benchmark(name, options.runs)


if __name__ == "__main__":
    main()
