"""python3 -m aarch64.keep RECORDING tests/aarch64/kept/NAME-PAGES.data.zst cuts a recording down.

It keeps a few samples of the hot function, and what describes their code. Of machine code it keeps
only the example JIT and the workload's own functions: a runtime's builtins become zeros, and their
unwind tables stay."""

import re
import struct
import subprocess
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Set, Tuple

from aarch64.cases import PROGRAMS, Program
from aarch64.judge import stacks
from fuzz.parts import ATTACHMENT, attach
from support import synth
from support.forms import zstd
from support.readback import Contents, Record

SAMPLE_COUNT, CHUNK = 40, 32 << 10
ADDRESS_BITS = (42, 47, 48)  # of the three kernels; a signature fills the rest
LOAD, DEBUG_INFO, UNWINDING_INFO = 0, 2, 4
INLINED_CALLS, INTERPRETER, BYTECODE, BYTECODE_MOVES, CODE_KIND = 0, 1, 2, 3, 6
READ, FRAMES_TAG = 8, b"STAK"


def attachments(records: List[Record]) -> Dict[str, bytes]:
    found: Dict[str, bytes] = {}
    for record in records:
        if record.kind == ATTACHMENT:
            assert not record.misc, "an attachment is cut back, or has a base"
            size, = struct.unpack_from("<I", record.data, 28)
            name, _, rest = record.data[32:].partition(b"\0")
            chunk = subprocess.run(["zstd", "-d"], input=rest[:size], capture_output=True).stdout
            found[name.decode()] = found.get(name.decode(), b"") + chunk
    return found


def split(file: bytes) -> Iterator[Tuple[int, bytes]]:
    """The records of a dump or a side file, with their ids. The header comes first, as -1."""
    offset, = struct.unpack_from("<I", file, 8)
    yield -1, file[:offset]
    while offset + 8 <= len(file):
        kind, size = struct.unpack_from("<II", file, offset)
        yield kind, file[offset:offset + size]
        offset += size


def cut_dump(dump: bytes, program: Program, words: Set[int], indexes: Set[int]) -> bytes:
    """Adds the kept functions to `indexes`."""
    kept, before = b"", b""
    for kind, record in split(dump):
        if kind < 0:
            kept = record
        elif kind in (DEBUG_INFO, UNWINDING_INFO):
            before += record
        elif kind == LOAD:
            start, size, index = struct.unpack_from("<3Q", record, 32)
            name = record[56:record.index(b"\0", 56)].decode()
            if not re.search(program.pattern, name):
                record = record[:len(record) - size] + bytes(size)
            if any(start <= word <= start + size for word in words):
                kept += before + record
                indexes.add(index)
            before = b""
    return kept


def cut_side_file(file: bytes, indexes: Set[int]) -> bytes:
    return b"".join(
        record for kind, record in split(file)
        if kind in (-1, INTERPRETER, BYTECODE_MOVES)
        or kind == BYTECODE and re.search(rb"chain\.|Chain", record)
        or kind in (INLINED_CALLS, CODE_KIND) and struct.unpack_from("<Q", record, 8)[0] in indexes)


def with_data(file: bytes, data: bytes, feature_count: int) -> bytes:
    """The same recording with other records."""
    start, size = struct.unpack_from("<QQ", file, 40)
    table = bytearray(file[start + size:])
    for at in range(0, 16 * feature_count, 16):
        struct.pack_into("<Q", table, at, struct.unpack_from("<Q", table, at)[0] + len(data) - size)
    return file[:48] + struct.pack("<Q", len(data)) + file[56:start] + data + table


def cut(recording: Path) -> bytes:
    program, contents = PROGRAMS[recording.parent.name], Contents(recording)
    hot = [int(sample.time.replace(".", "")) for sample in stacks(recording.parent, "--ns")
           if program.is_hot(sample)]
    times = set(hot[::len(hot) // SAMPLE_COUNT][:SAMPLE_COUNT])
    records = [record for record in contents.records if record.kind != ATTACHMENT and (
        record.time in times or not (
            record.kind == synth.SAMPLE or record.kind == READ and FRAMES_TAG in record.data[:64]))]
    words = {word % 2**bits for record in records if record.kind == synth.SAMPLE
             for word, in struct.iter_unpack("<Q", record.data) for bits in ADDRESS_BITS}
    files, attached, indexes = attachments(contents.records), synth.Recording(), set[int]()
    attach(attached, "", b"")
    for name, data in sorted(files.items()):  # a dump comes before its side file
        if name.startswith("dump/"):
            data = (cut_dump(data, program, words, indexes) if name.endswith(".dump")
                    else cut_side_file(data, indexes))
        elif not (name.startswith("marker/") or name.startswith("binary/") and b"minijit" in data):
            continue
        for at in range(0, len(data), CHUNK):
            attach(attached, name, data[at:at + CHUNK])
    return with_data(recording.read_bytes(),
                     b"".join([*attached.records, *(record.data for record in records)]),
                     len(contents.features))


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(zstd(cut(Path(sys.argv[1]).resolve())))
