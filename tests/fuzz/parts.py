"""What the seeds of several targets have in common."""

from support import dumps
from support.synth import Arch

SEPARATOR = b"\n--FILE--\n"
CODE = 0x10000
TEXT_MAP = (b"10000 40 LazyCompile:*f /app/a.js:1\n0x10020 0x100 overlaps it\r\n"
            b"\n7f0000000000 ffffffffffffffff _ZN4name5spaceEv\nbroken\n10040 0 empty\n10 8 cut")


def small_dump(arch: Arch, cycles: bool = False) -> bytes:
    dump = dumps.Dump(arch, cycles=cycles)
    cfi = dumps.fixed_frame(16, arch) if arch.word == 8 else None
    first = dump.load(5, "first", CODE, 32, cfi=cfi, lines=[(0, "a.js", 1), (8, "b.js", 2)])
    dump.load(6, "second", CODE + 32, 16, lines=[(0x40, "a.js", 3)])
    dump.move(40, first, CODE + 0x100)
    dump.patch(50, first, 4, b"\xcc\xcc")
    dump.add(dumps.CLOSE, 90)
    return dump.to_bytes()
