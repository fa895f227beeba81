"""Builds a side file's records without libjitdump."""

from pathlib import Path
from typing import List, Sequence, Tuple

from support.dumps import Dump

INLINED_CALLS, INTERPRETER, BYTECODE, MOVES, RELEASE, CODE_RELEASE, CODE_KIND = range(7)
BASELINE, MIDDLE, OPTIMISED, STUB = range(2, 6)
SOURCE_MAP, THREAD_NAME, EVENT = 16, 17, 18
OWN_KIND, GC, DEOPTIMISATION, CACHE_FLUSH = range(4)
SP, FP = -1, -2

Location = Tuple[int, int, int]
NOWHERE = 0, 0, 0


def in_register(number: int) -> Location:
    return 1, number, 0


def in_slot(base: int, offset: int) -> Location:
    return 2, base, offset


class SideFile:
    """If a record has a time, that is its first argument."""

    def __init__(self, dump: Dump) -> None:
        self.pid, self.pack, self.engine = dump.pid, dump.pack, 1
        self.header = self.pack("4I", 0x4A69496E, 1, 24, dump.pid) + dump.header[24:32]
        self.records: List[bytes] = []

    def add(self, kind: int, time: int, body: bytes) -> None:
        self.records.append(self.pack("IIQQ", kind, 24 + len(body), time, self.engine) + body)

    def inlined_calls(self, index: int, size: int, *names: str) -> None:
        """The first `size` bytes of a function are these nested calls, the outermost first."""
        body = b"".join(self.pack("5I", parent, 1, 1, 0, size) + f"{name}\0a.x\0".encode()
                        for parent, name in enumerate(names))
        self.records.append(
            self.pack("IIQQ", INLINED_CALLS, 24 + len(body), index, len(names)) + body)

    def kind(self, index: int, tier: int = 0, tier_name: str = "", part_of: int = 0) -> None:
        name = tier_name.encode() + b"\0"
        self.records.append(
            self.pack("II3Q", CODE_KIND, 32 + len(name), index, part_of, tier) + name)

    def interpreter(self, time: int, start: int, size: int, function: Location,
                    position: Location = NOWHERE, running: Location = NOWHERE,
                    shift: int = 0) -> None:
        self.add(INTERPRETER, time, self.pack("QQIiiIiiIiiI", start, size, *function, *position,
                                              *running, shift))

    def bytecode(self, time: int, name: str, value: int, count: int = 1, first_position: int = 0,
                 length: int = 16, file: str = "",
                 lines: Sequence[Tuple[int, str, int]] = ()) -> None:
        """`lines` holds (offset, file, line)."""
        self.add(BYTECODE, time,
                 self.pack("3QII", value, count, first_position, length, len(lines)) +
                 f"{name}\0{file}\0".encode() +
                 b"".join(self.pack("III", offset, line, 0) + own_file.encode() + b"\0"
                          for offset, own_file, line in lines))

    def move(self, time: int, *moves: Tuple[int, int]) -> None:
        self.add(MOVES, time,
                 self.pack("Q", len(moves)) + b"".join(self.pack("QQ", *move) for move in moves))

    def release(self, time: int, value: int, count: int = 1) -> None:
        self.add(RELEASE, time, self.pack("QQ", value, count))

    def release_code(self, time: int, index: int, address: int, size: int) -> None:
        self.records.append(self.pack("II4Q", CODE_RELEASE, 40, time, index, address, size))

    def source_map(self, time: int, file: str, content: bytes, path: str = "", text: str = "",
                   error: int = 0) -> None:
        body = (self.pack("4Q", error, len(content), len(text.encode()), 0) +
                f"{file}\0{path}\0".encode() + content + text.encode())
        self.records.append(self.pack("IIQ", SOURCE_MAP, 16 + len(body), time) + body)

    def thread_name(self, time: int, tid: int, name: str) -> None:
        body = name.encode() + b"\0"
        self.records.append(self.pack("IIQQ", THREAD_NAME, 24 + len(body), time, tid) + body)

    def event(self, time: int, kind: int, name: str = "", duration: int = 0, tid: int = 0,
              address: int = 0, function: str = "", detail: str = "") -> None:
        """The event ends at `time`."""
        body = (self.pack("3QII", time - duration, time, address, kind, tid) +
                f"{name}\0{function}\0{detail}\0".encode())
        self.records.append(self.pack("IIQ", EVENT, 16 + len(body), time) + body)

    def to_bytes(self) -> bytes:
        return self.header + b"".join(self.records)

    def write(self, folder: Path) -> Path:
        path = folder / f"jit-{self.pid}.inlines"
        path.write_bytes(self.to_bytes())
        return path


def with_every_record(dump: Dump) -> SideFile:
    side = SideFile(dump)
    side.interpreter(5, 0x1000, 64, in_slot(FP, -24), in_slot(SP, 8), in_register(13), shift=1)
    side.bytecode(6, "f", 0x500, 32, 0x508, file="a.x", lines=[(0, "", 3), (4, "b.x", 9)])
    side.move(7, (0x500, 0x600), (0x700, 0x800))
    side.release(8, 0x500, 32)
    side.interpreter(9, 0x1000, 64, NOWHERE)
    side.event(12, DEOPTIMISATION, "guard", 2, 101, 0x2000, "g", "not an int")
    return side
