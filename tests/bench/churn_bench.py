"""inject and script beside perf's, on Node compiling 2,000 functions, dwarf stacks at 2 kHz"""

from bench.harness import Bench, print_ratio, print_times
from bench.inputs import describe, record_churn
from support.perf import JITPERF, find_perf


def benchmark(bench: Bench) -> None:
    recording = record_churn(bench.folder, 2000, 2000)
    describe("churn", recording)
    inject = ["inject", "--jit", "-i", str(recording), "-o", "injected.data"]
    script = ["script", "--no-inline", "-i"]
    times = bench.measure(
        {"perf inject --jit": [find_perf(), *inject],
         "perf script --no-inline": [find_perf(), *script, "injected.data"]},
        {"jitperf inject --jit": [JITPERF, *inject]},
        {"jitperf inject --jit --all": [JITPERF, *inject, "--all"]},
        {"jitperf script --no-inline": [JITPERF, *script, recording]})
    print_times(times)
    their_inject, their_script, our_inject, our_all, our_script = times.values()
    print_ratio("inject --jit, times faster", their_inject, our_inject, 10)
    print_ratio("inject --jit --all", their_inject, our_all, 3)
    print_ratio("script, against perf's inject plus script",
                [sum(pair) for pair in zip(their_inject, their_script)], our_script, 50)
