"""Debug sections that are compressed, whole or damaged."""

import re
import struct
from pathlib import Path
from typing import Callable, Dict

import pytest

from session.image.asking import C_PROGRAM, address_of, ask, ask_at, build, positions
from support.tools import run

METHODS = ["zlib", "zlib-gnu", "zstd"]
HEADER = struct.Struct("IIQQ")  # method, reserved, size, alignment


def with_field(section: bytes, index: int, value: int) -> bytes:
    fields = list(HEADER.unpack_from(section))
    fields[index] = value
    return HEADER.pack(*fields) + section[HEADER.size:]


DAMAGE: Dict[str, Callable[[bytes], bytes]] = {
    "garbage": lambda section: section[:HEADER.size].ljust(len(section), b"\xff"),
    "half zeroed": lambda section: section[:len(section) // 2].ljust(len(section), b"\0"),
    "unknown method": lambda section: with_field(section, 0, 77),
    "too small": lambda section: with_field(section, 2, 16),
    "too large": lambda section: with_field(section, 2, HEADER.unpack_from(section)[2] + 999),
    "huge": lambda section: with_field(section, 2, 2**64 - 8)}


@pytest.fixture(scope="module")
def program(module_scratch: Path) -> Path:
    return build(module_scratch, C_PROGRAM, "gcc", "-g", "-O2")


def packed(program: Path, method: str, folder: Path) -> Path:
    copy = folder / program.name
    if run("objcopy", f"--compress-debug-sections={method}", program, copy, status=None).stderr:
        pytest.skip(f"objcopy cannot compress with {method}")
    return copy


@pytest.mark.parametrize("method", METHODS)
def test_lines_and_inlined_calls_are_the_same(program: Path, scratch: Path, method: str) -> None:
    start = address_of(program, "hidden")
    addresses = range(start, start + 64)
    plain = ask_at(program, addresses, "deep")
    assert any(len(answer.sources) > 1 for answer in plain)
    assert ask_at(packed(program, method, scratch), addresses, "deep") == plain


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_damage_costs_only_the_lines(program: Path, scratch: Path, method: str) -> None:
    copy = packed(program, method, scratch)
    [fields] = re.findall(r"\.debug_info +PROGBITS +\w+ (\w+) (\w+) \w+ +C",
                          run("readelf", "-SW", copy).stdout)
    start, size = (int(field, 16) for field in fields)
    whole, [position] = copy.read_bytes(), positions(copy, [address_of(copy, "hidden")])
    for kind, damage in DAMAGE.items():
        copy.write_bytes(whole[:start] + damage(whole[start:start + size]) + whole[start + size:])
        [answer], warnings = ask("deep", f"file={copy}", position)
        assert (answer.name, answer.cfi, answer.sources) == ("hidden", True, []), kind
        assert len(warnings) == 1 and str(copy) in warnings[0], kind


@pytest.mark.parametrize("method", ["none", *METHODS[:2]])
def test_a_string_without_an_end_is_no_name(program: Path, scratch: Path, method: str) -> None:
    (scratch / "endless").write_bytes(b"x" * 4096)
    run("objcopy", f"--update-section=.debug_str={scratch}/endless", program, scratch / "damaged")
    (scratch / "packed").mkdir()
    start = address_of(program, "hidden")
    answers = ask_at(packed(scratch / "damaged", method, scratch / "packed"),
                     range(start, start + 64), "deep")
    assert {name for answer in answers for name, _, _ in answer.sources[:-1]} == {"[unknown]"}
