"""A parser for libjitdump's files that shares nothing with the C code, and forgives nothing."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

from support.tools import BUILD, run

LOAD, MOVE, DEBUG, CLOSE, UNWINDING = range(5)


@dataclass
class Call:
    name: str
    line: int
    parent: int
    ranges: List[Tuple[int, int]]


@dataclass
class Function:
    name: str
    address: int
    code: bytes
    tid: int
    lines: List[Tuple[int, int, str]]  # address, line, file
    mapped_size: Optional[int]
    calls: List[Call] = field(default_factory=list)
    moves: int = 0


@dataclass
class Dump:
    machine: int = 0
    functions: Dict[int, Function] = field(default_factory=dict)  # by code_index
    closed: bool = False
    cut: bool = False

    def named(self, name: str) -> Function:
        (function,) = (each for each in self.functions.values() if each.name == name)
        return function


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, size: int) -> bytes:
        assert 0 <= size <= self.left
        self.at += size
        return self.data[self.at - size:self.at]

    def fields(self, layout: str) -> Tuple[Any, ...]:
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def string(self) -> str:
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1].decode()

    def record(self) -> Optional[Tuple[int, "Reader"]]:
        """The next record's id and what follows its size; None if no whole one is left."""
        if self.left < 8 or struct.unpack_from("<I", self.data, self.at + 4)[0] > self.left:
            return None
        kind, size = self.fields("II")
        return kind, Reader(self.take(size - 8))


def check_tables(tables: bytes, header_size: int, code_size: int) -> None:
    """The header must lead to one FDE that covers exactly the code."""
    header = len(tables) - header_size
    function = -((code_size + 7) // 8 * 8)
    encodings, frames, count, start, fde = struct.unpack("<4siIii", tables[header:])
    assert (encodings, header + 4 + frames, count) == (b"\x01\x1b\x03\x3b", 0, 1)
    begin, length = struct.unpack_from("<iI", tables, header + fde + 8)
    assert (header + start, header + fde + 8 + begin, length) == (function, function, code_size)


def read_load(dump: Dump, body: Reader, pid: int, pending: Dict[int, Reader]) -> None:
    owner, tid, vma, address, size, index = body.fields("IIQQQQ")
    assert (owner, vma) == (pid, address) and index not in dump.functions
    function = Function(body.string(), address, body.take(size), tid, [], None)
    if debug := pending.pop(DEBUG, None):
        code_address, count = debug.fields("QQ")
        function.lines = [(*debug.fields("QI4x"), debug.string())  # type: ignore[misc]
                          for _ in range(count)]
        places = [address, *(entry[0] for entry in function.lines), address + size]
        assert code_address == address and places == sorted(places) and not debug.left
    if unwinding := pending.pop(UNWINDING, None):
        tables_size, header_size, function.mapped_size = unwinding.fields("QQQ")
        assert function.mapped_size in (0, tables_size) and tables_size == unwinding.left
        if tables_size > header_size:
            check_tables(unwinding.take(tables_size), header_size, size)
    dump.functions[index] = function


def read_move(dump: Dump, body: Reader, pid: int) -> None:
    owner, _, vma, old, new, size, index = body.fields("IIQQQQQ")
    function = dump.functions[index]
    assert (owner, vma, old, size) == (pid, new, function.address, len(function.code))
    function.address = new
    function.moves += 1


def read_side_file(dump: Dump, path: Path, pid: int, created: int, killed: bool) -> None:
    file = Reader(path.read_bytes())
    if killed and not file.left:
        return
    assert file.fields("IIIIQ") == (0x4A69496E, 1, 24, pid, created)
    while record := file.record():
        kind, body = record
        if 1 <= kind <= 5:  # interpreters and releases, which `jitperf check` validates below
            continue
        if kind == 6:  # a tier or a part
            assert body.fields("QQQ")[0] in dump.functions or killed
            continue
        if kind == 17:  # a thread's name
            assert body.fields("QQ")[1] and body.string() and not body.left
            continue
        if kind == 18:  # an event
            written, start, end, *_ = body.fields("QQQQII")
            _ = [body.string() for _ in range(3)]
            assert start <= end <= written and not body.left
            continue
        index, count = body.fields("QQ")
        calls = []
        for number in range(count):
            parent, line, range_count = body.fields("III")
            ranges = [(body.fields("I")[0], body.fields("I")[0]) for _ in range(range_count)]
            calls.append(Call(body.string(), line, parent, ranges))
            body.string()
            assert parent <= number
        assert kind == 0 and body.left in (0, 4 * count)  # the columns
        if index in dump.functions:
            dump.functions[index].calls = calls
        else:
            assert killed and not file.left
    assert killed or not file.left


def validate(path: Path, killed: bool = False, room_is_false: bool = False) -> Dump:
    """Checks a dump and its side file. Only a kill excuses a cut in the last function's records."""
    file, dump = Reader(path.read_bytes()), Dump()
    if killed and not file.left:
        return Dump(cut=True)
    magic, version, size, dump.machine, pad, pid, created, flags = file.fields("IIIIIIQQ")
    assert (magic, version, size, pad, flags) == (0x4A695444, 1, 40, 0, 0)
    assert path.name == f"jit-{pid}.dump"

    pending: Dict[int, Reader] = {}
    latest = created
    while record := file.record():
        kind, body = record
        (time,) = body.fields("Q")
        assert time >= latest and not dump.closed
        latest = time
        if kind in (DEBUG, UNWINDING):
            assert kind not in pending
            pending[kind] = body
            continue
        if kind == LOAD:
            read_load(dump, body, pid, pending)
        elif kind == MOVE:
            read_move(dump, body, pid)
        else:
            assert kind == CLOSE
            dump.closed = True
        assert not body.left and not pending
    dump.cut = bool(file.left or pending)
    assert killed or not dump.cut
    if path.with_suffix(".inlines").exists():
        read_side_file(dump, path.with_suffix(".inlines"), pid, created, killed)
    verdict = json.loads(run(BUILD / "jitperf", "check", "--json", path, status=None).stdout)
    broken = {finding["rule"] for finding in verdict["findings"]}
    excused = {"cut-off", "orphan"} if dump.cut else set()
    assert broken - excused == ({"overlap"} if room_is_false else set()), verdict
    return dump


def only_dump(folder: Path, killed: bool = False, room_is_false: bool = False) -> Dump:
    (path,) = folder.glob("jit-*.dump")
    return validate(path, killed, room_is_false)
