"""Reads the records and features of a recording in file form, without jitperf."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

from support import synth

FIRST_TOOL_RECORD, AUXTRACE = 64, 71


@dataclass
class Record:
    kind: int
    misc: int
    data: bytes  # with its header
    time: Optional[int] = None
    # The rest is for MMAP and MMAP2.
    pid: int = 0
    start: int = 0
    size: int = 0
    offset: int = 0
    prot: int = 0
    path: str = ""


def text_at(data: bytes, offset: int) -> str:
    return data[offset:data.index(b"\0", offset)].decode(errors="surrogateescape")


class Contents:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        self.order = {b"PERFILE2": "<", b"2ELIFREP": ">"}[data[:8]]
        entry_size, attrs_at, attrs_size, data_at, data_size = self.unpack("5Q", data, 16)
        self.sample_types: List[int] = []
        self.sample_type_by_id: Dict[int, int] = {}
        for entry in range(attrs_at, attrs_at + attrs_size, entry_size):
            self.sample_types += self.unpack("Q", data, entry + 24)
            ids_at, ids_size = self.unpack("QQ", data, entry + entry_size - 16)
            for identifier in self.unpack(f"{ids_size // 8}Q", data, ids_at):
                self.sample_type_by_id[identifier] = self.sample_types[-1]
        self.records = [self.decode(record) for record in self.split(data[data_at:][:data_size])]
        words = self.unpack("4Q", data, 72)
        self.features: Dict[int, bytes] = {}
        for slot, bit in enumerate(bit for bit in range(256) if words[bit // 64] >> bit % 64 & 1):
            start, size = self.unpack("QQ", data, data_at + data_size + 16 * slot)
            assert start + size <= len(data)
            self.features[bit] = data[start:start + size]

    def unpack(self, layout: str, data: bytes, offset: int = 0) -> Tuple[Any, ...]:
        return struct.unpack_from(self.order + layout, data, offset)

    def split(self, data: bytes) -> Iterator[bytes]:
        offset = 0
        while offset < len(data):
            size, = self.unpack("H", data, offset + 6)
            if self.unpack("I", data, offset) == (AUXTRACE,):
                size += self.unpack("Q", data, offset + 8)[0]
            assert 8 <= size <= len(data) - offset
            yield data[offset:offset + size]
            offset += size

    def decode(self, data: bytes) -> Record:
        kind, misc = self.unpack("IH", data)
        record = Record(kind, misc, data)
        if kind < FIRST_TOOL_RECORD:
            record.time = self.time_of(record)
        if kind in (synth.MMAP, synth.MMAP2):
            record.pid, record.start, record.size, record.offset = self.unpack("I4x3Q", data, 8)
            record.prot = self.unpack("I", data, 64)[0] if kind == synth.MMAP2 else 0
            record.path = text_at(data, 72 if kind == synth.MMAP2 else 40)
        return record

    def time_of(self, record: Record) -> Optional[int]:
        """Events may differ in sample type only if they have IDENTIFIER."""
        is_sample, size = record.kind == synth.SAMPLE, len(record.data)
        bits = self.sample_types[0]
        if bits & synth.IDENTIFIER:
            identifier, = self.unpack("Q", record.data, 8 if is_sample else size - 8)
            bits = self.sample_type_by_id[identifier] if identifier else bits
        if not bits & synth.TIME:
            return None
        before = bin(bits & (synth.IDENTIFIER | synth.IP | synth.TID)).count("1")
        after = bin(bits & (synth.ID | synth.STREAM_ID | synth.CPU | synth.IDENTIFIER)).count("1")
        offset = 8 + 8 * before if is_sample else size - 8 - 8 * after
        return int(self.unpack("Q", record.data, offset)[0])

    def build_ids(self) -> Dict[str, str]:
        """The header's build ids in hexadecimal, by path."""
        entries = self.split(self.features.get(synth.BUILD_ID, b""))
        return {text_at(entry, 36):
                entry[12:12 + (entry[32] if self.unpack("H", entry, 4)[0] & 0x8000 else 20)].hex()
                for entry in entries}

    def late_records(self) -> List[Record]:
        """Those that are older than what the FINISHED_ROUND records before them have released."""
        released = limit = newest = 0
        late = []
        for record in self.records:
            if record.kind == synth.FINISHED_ROUND:
                released, limit = limit, newest
            elif record.time:
                newest = max(newest, record.time)
                if record.time < released:
                    late.append(record)
        return late
