"""peak resident memory on a recording of over 4 GB, made of one recording's samples repeated"""

import os
import struct
import subprocess
import time
from pathlib import Path
from typing import Sequence

from bench.harness import Bench
from support import synth
from support.perf import JITPERF, node, record
from support.readback import Contents
from support.tools import Argument

SIZE, TARGET_MIB = 4_400_000_000, 150
TIME_OFFSET = 24  # in a sample: after the header, the address and the thread


def enlarge(recording: Path, path: Path, rounds: bool) -> None:
    """Leaves the features out, and adds later copies of the samples."""
    original, records = recording.read_bytes(), Contents(recording).records
    data_at, data_size = struct.unpack_from("QQ", original, 40)
    now = max(each.time or 0 for each in records)
    copies = [bytearray(each.data) for each in records
              if each.kind == synth.SAMPLE or rounds and each.kind == synth.FINISHED_ROUND]
    with open(path, "wb") as file:
        file.write(original[:data_at + data_size])
        while file.tell() < SIZE:
            for copy in copies:
                now += 1000
                if len(copy) > TIME_OFFSET:
                    struct.pack_into("Q", copy, TIME_OFFSET, now)
            file.write(b"".join(copies))
        size = file.tell() - data_at
        file.seek(48)
        file.write(struct.pack("Q", size) + bytes(48))


def measure(name: str, command: Sequence[Argument], folder: Path) -> None:
    """GNU time starts the command, since a child of this process would begin with its peak."""
    start = time.perf_counter()
    subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", *map(str, command)], cwd=folder,
                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    peak = int((folder / "peak").read_text()) / 1024
    print(f"  {name:44}{peak:6.0f} MiB{time.perf_counter() - start:7.1f} s"
          f"   target {TARGET_MIB} MiB: {'met' if peak < TARGET_MIB else 'MISSED'}")


def benchmark(bench: Bench) -> None:
    space = os.statvfs(bench.folder)
    if space.f_bavail * space.f_frsize < 1.1 * SIZE:
        print(f"  skipped: {bench.folder} lacks room")
        return
    recording = record(*node("chain.js", 8000), cwd=bench.folder)
    large = bench.folder / "large.data"
    for rounds in True, False:
        enlarge(recording, large, rounds)
        print(f"  {large.stat().st_size / 1e9:.1f} GB, {'with' if rounds else 'without'} rounds")
        for command in ["report"], ["script"], ["inject", "--jit", "-o", "/dev/null"]:
            measure(command[0], [JITPERF, *command, "-q", "-i", large], bench.folder)
