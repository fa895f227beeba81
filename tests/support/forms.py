"""Puts a synthetic recording into the pipe, compressed and directory forms."""

import copy
import subprocess
from pathlib import Path
from typing import Sequence

from support.synth import COMPRESSED, DIR_FORMAT, Recording

ATTR, FEATURE, COMPRESSED2 = 64, 80, 83
COMPRESSION_FEATURE, LAST_FEATURE = 27, 32


def with_records(recording: Recording, records: Sequence[bytes]) -> Recording:
    other = copy.copy(recording)
    other.records, other.features = list(records), dict(recording.features)
    return other


def pipe_header(recording: Recording) -> bytes:
    """All that precedes the records."""
    head = with_records(recording, [])
    for number, event in enumerate(recording.events, 1):
        head.add(ATTR, head.attr(event) + head.pack("Q", number))
    for feature, body in [*recording.features.items(), (LAST_FEATURE, b"")]:
        head.add(FEATURE, head.pack("Q", feature) + body)
    return recording.to_bytes()[:8] + head.pack("Q", 16) + b"".join(head.records)


def pipe_form(recording: Recording) -> bytes:
    return pipe_header(recording) + b"".join(recording.records)


def zstd(data: bytes) -> bytes:
    return subprocess.run(["zstd", "-1"], input=data, capture_output=True, check=True).stdout


def packed(recording: Recording, stream: bytes, kind: int, step: int) -> Recording:
    """With this zstd stream for its records, `step` bytes in each."""
    other = with_records(recording, [])
    other.features[COMPRESSION_FEATURE] = other.pack("5I", 0, 1, 1, 1, 1 << 20)
    for start in range(0, len(stream), step):
        piece = stream[start:start + step]
        other.add(kind, piece if kind == COMPRESSED else
                  other.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8))
    return other


def compressed(recording: Recording, kind: int = COMPRESSED, step: int = 61) -> Recording:
    """Frames end in the middle of records, and compressed records in the middle of frames."""
    data = b"".join(recording.records)
    cuts = [0, len(data) // 3 + 1, len(data) // 2 + 3, len(data)]
    return packed(recording, b"".join(zstd(data[start:end]) for start, end in zip(cuts, cuts[1:])),
                  kind, step)


def write_directory(recording: Recording, path: Path, parts: Sequence[Sequence[bytes]]) -> Path:
    path.mkdir()
    head = with_records(recording, parts[0])
    head.features[DIR_FORMAT] = head.pack("Q", 1)
    head.write(path / "data")
    for number, records in enumerate(parts[1:]):
        (path / f"data.{number}").write_bytes(b"".join(records))
    return path
