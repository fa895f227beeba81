"""source lines and inlined calls beside perf's, in jitperf itself with its debug information"""

import dataclasses

from bench.harness import Bench, print_ratio, print_times
from bench.inputs import describe, record_churn
from support.perf import JITPERF, find_perf, record

MOST_RUNS = 2


def benchmark(bench: Bench) -> None:
    subject = record_churn(bench.folder / "churn", 2000, 2000)
    recording = record(JITPERF, "export", "-i", subject, "-o", "profile.json", cwd=bench.folder,
                       frequency=10000)
    describe(f"a binary of {JITPERF.stat().st_size >> 20} MiB", recording)
    for view in ["--sort", "srcline", "--no-children", "-g", "none"], ["--inline"]:
        name = " ".join(view[:2])
        report = ["report", "--stdio", "-i", str(recording), *view]
        times = dataclasses.replace(bench, runs=min(bench.runs, MOST_RUNS)).measure(
            {f"perf report {name}": [find_perf(), *report]},
            {f"jitperf report {name}": [JITPERF, *report]})
        print_times(times)
        theirs, ours = times.values()
        print_ratio(f"{name}, times faster", theirs, ours, 50)
