"""peak resident memory on a recording of over 4 GB, made of one recording's samples repeated"""

import os
import time

from bench.harness import Bench
from bench.inputs import enlarge
from support.perf import JITPERF, node, record

SIZE, TARGET_MIB = 4_400_000_000, 150


def benchmark(bench: Bench) -> None:
    space = os.statvfs(bench.folder)
    if space.f_bavail * space.f_frsize < 1.1 * SIZE:
        print(f"  skipped: {bench.folder} lacks room")
        return
    recording = record(*node("chain.js", 8000), cwd=bench.folder)
    large = bench.folder / "large.data"
    for rounds in True, False:
        enlarge(recording, large, SIZE / recording.stat().st_size, rounds)
        print(f"  {large.stat().st_size / 1e9:.1f} GB, {'with' if rounds else 'without'} rounds")
        for command in "report", "report --jobs 16", "script", "inject --jit -o /dev/null":
            start = time.perf_counter()
            peak = bench.peak([JITPERF, *command.split(), "-q", "-i", large])
            print(f"  {command:44}{peak:6.0f} MiB{time.perf_counter() - start:7.1f} s"
                  f"   target {TARGET_MIB} MiB: {'met' if peak < TARGET_MIB else 'MISSED'}")
