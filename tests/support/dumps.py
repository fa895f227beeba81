"""Builds jitdumps, without libjitdump."""

from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

from support.synth import AARCH64, PID, X86_64, Arch

LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING_INFO = range(5)
HEADER_SIZE = 40
PATCH_MAGIC = 0x4A695061

NO_CALLER = b"\x07\x10"  # CFI for x86-64: the return address is undefined


def uleb(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uleb(value >> 7)


def fixed_frame(size: int, arch: Arch = X86_64) -> bytes:
    """CFI instructions for a frame of `size` bytes whose top word is the return address."""
    return b"\x0e" + uleb(size) + (b"\x9e\x01" if arch == AARCH64 else b"")


def unwind_tables(arch: Arch, code_size: int, instructions: bytes) -> Tuple[bytes, bytes]:
    """The .eh_frame and .eh_frame_hdr of a function, for x86-64 or AArch64."""
    def entry(body: bytes) -> bytes:
        body += bytes(-(len(body) + 4) % 8)
        return arch.pack("I", len(body)) + body

    at_entry = b"\x1e\x01\x1b\x0c\x1f\x00" if arch == AARCH64 else \
        b"\x10\x01\x1b\x0c\x07\x08\x90\x01"
    distance = code_size + -code_size % 8
    cie = entry(bytes(4) + b"\x01zR\0\x01\x78" + at_entry)
    fde = entry(arch.pack("IiIB", len(cie) + 4, -(distance + len(cie) + 8), code_size, 0) +
                instructions)
    size = len(cie) + len(fde) + 4
    return cie + fde + bytes(4), b"\x01\x1b\x03\x3b" + arch.pack(
        "iIii", -(size + 4), 1, -(distance + size), len(cie) - size)


class Dump:
    """A record's first argument is its time."""

    def __init__(self, arch: Arch = X86_64, pid: int = PID, cycles: bool = False) -> None:
        self.arch, self.pid, self.pack = arch, pid, arch.pack
        self.header = self.pack("6I2Q", 0x4A695444, 1, HEADER_SIZE, arch.machine, 0, pid, 1, cycles)
        self.records: List[bytes] = []
        self.places: Dict[int, Tuple[int, int]] = {}

    def add(self, kind: int, time: int, body: bytes = b"") -> None:
        self.records.append(self.pack("IIQ", kind, 16 + len(body), time) + body)

    def load(self, time: int, name: str, address: int, size: int = 64,
             code: Optional[bytes] = None, index: Optional[int] = None,
             cfi: Optional[bytes] = None, lines: Sequence[Tuple[int, str, int]] = ()) -> int:
        """Returns the index, which counts from 1. `cfi` holds an FDE's instructions, and `lines`
        (offset, file, line)."""
        code = b"\x90" * size if code is None else code
        index = len(self.places) + 1 if index is None else index
        if lines:
            self.add(DEBUG_INFO, time, self.pack("QQ", address, len(lines)) + b"".join(
                self.pack("QII", address + offset, line, 0) + file.encode() + b"\0"
                for offset, file, line in lines))
        if cfi is not None:
            frame, header = unwind_tables(self.arch, len(code), cfi)
            self.add(UNWINDING_INFO, time,
                     self.pack("3Q", len(frame + header), len(header), 0) + frame + header)
        self.add(LOAD, time, self.pack("II4Q", self.pid, self.pid, address, address, len(code),
                                       index) + name.encode() + b"\0" + code)
        self.places[index] = address, len(code)
        return index

    def move(self, time: int, index: int, address: int) -> None:
        old, size = self.places[index]
        self.add(MOVE, time,
                 self.pack("II5Q", self.pid, self.pid, address, old, address, size, index))
        self.places[index] = address, size

    def patch(self, time: int, index: int, offset: int, code: bytes) -> None:
        address, size = self.places[index]
        self.add(MOVE, time, self.pack("II5Q3I", self.pid, self.pid, address, address, address,
                                       size, index, PATCH_MAGIC, offset, len(code)) + code)

    def to_bytes(self) -> bytes:
        return self.header + b"".join(self.records)

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"jit-{self.pid}.dump"
        path.write_bytes(self.to_bytes())
        return path
