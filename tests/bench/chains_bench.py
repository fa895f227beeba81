"""script beside perf's, on five million samples of Node that were recorded with -g"""

import dataclasses

from bench.harness import Bench, print_ratio, print_times
from bench.inputs import count_samples, describe, enlarge, record_churn
from support.perf import JITPERF, find_perf, inject

SAMPLES, MOST_RUNS = 5_000_000, 2


def benchmark(bench: Bench) -> None:
    """perf needs the injected recording, and has no line numbers to look up."""
    injected = inject(record_churn(bench.folder, 4000, 10000, "fp"), "--dso-dir", "dsos")
    large = enlarge(injected, bench.folder / "large.data", SAMPLES / count_samples(injected))
    describe("each sample repeated", large)
    script = ["script", "--no-inline", "-i", str(large)]
    times = dataclasses.replace(bench, runs=min(bench.runs, MOST_RUNS)).measure(
        {"perf script --no-inline": [find_perf(), *script]},
        {"jitperf script --no-inline": [JITPERF, *script]})
    print_times(times)
    theirs, ours = times.values()
    print_ratio("script, times faster", theirs, ours, 10)
