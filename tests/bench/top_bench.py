"""resident memory of top over 30 s, while a program compiles and forks all the time"""

import re
import subprocess
import time
from pathlib import Path
from typing import List

from bench.harness import Bench
from support.perf import JITPERF
from support.puppet import PUPPET, order
from support.recorder import need_sampling, started

SECONDS, STEPS_PER_SECOND, FUNCTIONS_PER_SECOND = 30, 10, 4000
TARGET = 1.2


def resident_mib(pid: int) -> float:
    match = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert match, "top has ended"
    return int(match[1]) / 1024


def benchmark(bench: Bench) -> None:
    need_sampling()
    order(bench.folder, "run steady")
    sizes: List[float] = []
    with started(JITPERF, "top", "-q", "-d", "1", "--", PUPPET, "orders", cwd=bench.folder,
                 stdout=subprocess.DEVNULL) as top:
        for _ in range(SECONDS * STEPS_PER_SECOND):
            order(bench.folder, f"churn {FUNCTIONS_PER_SECOND // STEPS_PER_SECOND}")
            time.sleep(1 / STEPS_PER_SECOND)
            sizes.append(resident_mib(top.pid))
        top.terminate()
        top.wait()
    third = len(sizes) // 3
    peaks = [max(sizes[start:start + third]) for start in range(0, 3 * third, third)]
    print(f"  {'peak in each third, MiB':44}" + "".join(f"{peak:9.1f}" for peak in peaks))
    ratio = peaks[2] / peaks[0]
    print(f"  {'the last over the first':44}{ratio:8.2f}x"
          f"   target {TARGET:g}x: {'met' if ratio <= TARGET else 'MISSED'}")
