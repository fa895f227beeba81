"""time and memory for ten times the input, in the shapes that could make them quadratic"""

import shutil
from pathlib import Path
from typing import Callable, Dict, List, Tuple

from bench import shapes
from bench.harness import Bench, print_limit
from bench.inputs import enlarge, record_churn
from support.perf import JITPERF

MOST = 11
COMMANDS: Dict[str, List[str]] = {
    "report": ["report", "--stdio", "--max-stack", "1000"],
    "script": ["script", "--max-stack", "1000"],
    "export": ["export", "--max-stack", "1000", "-o", "profile.json"],
    "inject": ["inject", "--jit", "--dso-dir", "dsos", "-o", "/dev/null"],
}
SHAPES: Dict[str, Tuple[Callable[[Path, int], Path], int]] = {
    "loads": (shapes.loads, 1_000_000),
    "loads at one address": (shapes.one_address, 1_000_000),
    "mappings": (shapes.mappings, 1_000_000),
    "forks, from a parent with ten times the functions": (shapes.forks, 10_000),
    "frames in each stack": (shapes.deep_stacks, 1000),
}


def compare(bench: Bench, title: str, small: Path, large: Path) -> None:
    print(f"  {title}", flush=True)
    for name, words in COMMANDS.items():
        less, more = ([str(JITPERF), *words, "-i", str(each)] for each in (small, large))
        times = bench.measure({"less": less}, {"more": more})
        print_limit(f"  {name} {min(times['more']):.2f} s; {bench.peak(less):.0f} to "
                    f"{bench.peak(more):.0f} MiB", times["less"], times["more"], MOST)
        shutil.rmtree(bench.folder / "dsos", ignore_errors=True)


def benchmark(bench: Bench) -> None:
    churn = record_churn(bench.folder / "churn", 2000, 2000)
    small, large = (enlarge(churn, churn.with_name(f"{times}.data"), times) for times in (2, 20))
    compare(bench, "ten times the samples of Node", small, large)
    for title, (write, count) in SHAPES.items():
        compare(bench, f"{count // 10:,} and {count:,} {title}",
                write(bench.folder / "small", count // 10), write(bench.folder / "large", count))
