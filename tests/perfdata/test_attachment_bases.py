"""A chunk of an attachment may be stored as its difference from a base."""

import struct
from pathlib import Path
from typing import Tuple

import pytest

from fuzz.parts import attach
from support.perf import jitperf
from support.synth import Recording

DUMP, BASE, TEXT = "dump/100-1/jit-100.dump", b"0123456789abcdefghij", b"the same, nearly"
TRUNCATES, IS_DIFFERENCE, CHECKS_BASE = 1, 2, 4


def with_base() -> Recording:
    recording = Recording()
    attach(recording, "", b"")
    attach(recording, DUMP, b"head ")
    attach(recording, "base/7", BASE[:10])
    attach(recording, "base/7", BASE[10:])
    return recording


def add_difference(recording: Recording, number: int, offset: int, name: str = DUMP,
                   misc: int = IS_DIFFERENCE | CHECKS_BASE) -> None:
    attach(recording, name, bytes(a ^ b for a, b in zip(TEXT, BASE[4:])), misc=misc,
           base=recording.pack("II", number, offset))


def extracted(recording: Recording, scratch: Path) -> Tuple[bytes, str]:
    result = jitperf("dump", "-x", "out", recording.write(scratch / "perf.data"), cwd=scratch)
    return (scratch / "out/jit-100.dump").read_bytes(), result.stderr


@pytest.mark.parametrize("misc", [IS_DIFFERENCE, IS_DIFFERENCE | CHECKS_BASE])
def test_a_difference_spans_chunks_of_its_base_and_can_be_cut_back(scratch: Path,
                                                                   misc: int) -> None:
    recording = with_base()
    add_difference(recording, 7, 4, misc=misc)
    attach(recording, DUMP, b"", time=13, misc=TRUNCATES)
    add_difference(recording, 7, 4, misc=misc)
    data, messages = extracted(recording, scratch)
    assert data == b"head the same" + TEXT and "damaged" not in messages


@pytest.mark.parametrize("fault", ["no such base", "past its end", "offset wraps", "cut back",
                                   "its own base"])
def test_a_difference_without_its_base_ends_the_attachment(scratch: Path, fault: str) -> None:
    recording = with_base()
    if fault == "its own base":
        add_difference(recording, 7, 4, "base/7")
    offsets = {"past its end": 5, "offset wraps": 0xffff_fff8, "its own base": 20}
    add_difference(recording, 8 if fault == "no such base" else 7, offsets.get(fault, 4))
    if fault == "cut back":
        attach(recording, "base/7", b"", time=12, misc=TRUNCATES)
    attach(recording, DUMP, b"tail")
    data, messages = extracted(recording, scratch)
    assert data == b"head " and "is damaged" in messages


@pytest.mark.parametrize("number, offset", [(8, 4), (7, 3)])
def test_a_difference_that_points_to_other_bytes_is_damaged(scratch: Path, number: int,
                                                            offset: int) -> None:
    recording = with_base()
    attach(recording, "base/8", BASE[::-1])
    add_difference(recording, 7, 4)
    path = recording.write(scratch / "perf.data")
    name = DUMP.encode() + b"\0"
    path.write_bytes(path.read_bytes().replace(name + struct.pack("<II", 7, 4),
                                               name + struct.pack("<II", number, offset)))
    assert "is damaged" in jitperf("dump", "-x", "out", path, cwd=scratch).stderr
    assert (scratch / "out/jit-100.dump").read_bytes() == b"head "


def test_a_base_of_tiny_chunks_is_unpacked_once(scratch: Path) -> None:
    """Each difference spans all the chunks. Unpacking them each time would take a minute."""
    recording, count = with_base(), 20_000
    attach(recording, "base/8", b"x", times=count)
    attach(recording, DUMP, bytes(count), misc=IS_DIFFERENCE, base=recording.pack("II", 8, 0),
           times=500)
    assert extracted(recording, scratch)[0] == b"head " + b"x" * count * 500


def test_bases_beyond_their_limit_are_damaged(scratch: Path) -> None:
    """`record` fills bases up to 32 MiB, and may then add the first bytes of further ones."""
    recording = with_base()
    attach(recording, "base/8", bytes(1 << 20), times=32)
    attach(recording, "base/9", bytes(512 << 10))
    attach(recording, DUMP, b"late ", misc=IS_DIFFERENCE, base=recording.pack("II", 9, 0))
    attach(recording, "base/8", bytes(1 << 20))
    for offset in 0, 32 << 20:
        attach(recording, DUMP, b"tail", misc=IS_DIFFERENCE, base=recording.pack("II", 8, offset))
    data, messages = extracted(recording, scratch)
    assert data == b"head late tail" and "is damaged" in messages
