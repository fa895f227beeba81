"""Recordings that several benchmarks use."""

import math
import re
import struct
from pathlib import Path

from support import synth
from support.perf import jitperf, node, record
from support.readback import Contents

TIME_OFFSET = 24  # in a sample: after the header, the address and the thread


def record_churn(folder: Path, functions: int, frequency: int, call_graph: str = "dwarf") -> Path:
    folder.mkdir(exist_ok=True)
    return record(*node("churn.js", functions), cwd=folder, event="cpu-clock",
                  frequency=frequency, call_graph=call_graph)


def count_samples(recording: Path) -> int:
    stats = jitperf("report", "--stats", "-i", recording, cwd=recording.parent).stdout
    return int(re.findall(r"SAMPLE events: +(\d+)", stats)[0])


def describe(name: str, recording: Path) -> None:
    print(f"  {name}: {count_samples(recording)} samples in "
          f"{recording.stat().st_size >> 20} MiB", flush=True)


def enlarge(recording: Path, path: Path, times: float, rounds: bool = True) -> Path:
    """Repeats each sample where it is, a nanosecond apart, so that it meets the same code. The
    features are left out."""
    original = recording.read_bytes()
    data_at, = struct.unpack_from("Q", original, 40)
    with open(path, "wb") as file:
        file.write(original[:data_at])
        for each in Contents(recording).records:
            if each.kind == synth.SAMPLE and each.time:
                before, after = each.data[:TIME_OFFSET], each.data[TIME_OFFSET + 8:]
                file.write(b"".join(before + struct.pack("Q", each.time + copy) + after
                                    for copy in range(math.ceil(times))))
            elif rounds or each.kind != synth.FINISHED_ROUND:
                file.write(each.data)
        size = file.tell() - data_at
        file.seek(48)
        file.write(struct.pack("Q", size) + bytes(48))
    return path
