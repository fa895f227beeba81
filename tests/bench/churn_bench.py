"""inject and script beside perf's, on Node compiling 2,000 functions, dwarf stacks at 2 kHz"""

from bench.harness import Bench, print_ratio, print_times
from support import synth
from support.perf import JITPERF, find_perf, node, record
from support.readback import Contents


def benchmark(bench: Bench) -> None:
    recording = record(*node("churn.js", 2000), cwd=bench.folder, event="cpu-clock", frequency=2000)
    samples = sum(each.kind == synth.SAMPLE for each in Contents(recording).records)
    print(f"  {samples} samples in {recording.stat().st_size >> 20} MiB")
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
