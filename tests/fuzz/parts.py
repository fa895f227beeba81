"""What the seeds of several targets have in common."""

import functools
from typing import Callable

from support import dumps, forms
from support.synth import Arch, Recording
from support.tools import run, scratch_folder

SEPARATOR = b"\n--FILE--\n"
CODE, STACK, KERNEL_TEXT = 0x10000, 0x7000, 0xffffffff81000000
ATTACHMENT = 65
KALLSYMS = (b"ffffffff81000000 T _text\nffffffff81000008 t schedule\nffffffff81000040 D data\n"
            b"ffffffffc0000000 W in_module\t[ext4]\n")
TEXT_MAP = (b"10000 40 LazyCompile:*f /app/a.js:1\n0x10020 0x100 overlaps it\r\n"
            b"\n7f0000000000 ffffffffffffffff _ZN4name5spaceEv\nbroken\n10040 0 empty\n10 8 cut")
LIBRARY = """
int g(int);
static inline int twice(int n) { return g(n) + g(n + 1); }
int f(int n) { return twice(n) + 1; }
"""


@functools.lru_cache(maxsize=None)
def small_library(*flags: str) -> bytes:
    with scratch_folder() as folder:
        (folder / "f.c").write_text(LIBRARY)
        run("gcc", "-O1", "-fPIC", "-shared", "-nostdlib", f"-fdebug-prefix-map={folder}=.",
            "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16",
            "-Wl,--build-id", *flags, "f.c", "-o", "f.so", cwd=folder)
        return (folder / "f.so").read_bytes()


def raw_zstd(data: bytes) -> bytes:
    """A frame with no compression and no checksum, so that a mutation leaves it readable."""
    return b"\x28\xb5\x2f\xfd\0\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def small_dump(arch: Arch, cycles: bool = False) -> bytes:
    dump = dumps.Dump(arch, cycles=cycles)
    cfi = dumps.fixed_frame(16, arch) if arch.word == 8 else None
    first = dump.load(5, "first", CODE, 32, cfi=cfi, lines=[(0, "a.js", 1), (8, "b.js", 2)])
    dump.load(6, "second", CODE + 32, 16, lines=[(0x40, "a.js", 3)])
    dump.move(40, first, CODE + 0x100)
    dump.patch(50, first, 4, b"\xcc\xcc")
    dump.add(dumps.CLOSE, 90)
    return dump.to_bytes()


def attach(recording: Recording, name: str, data: bytes, time: int = 0, misc: int = 0,
           base: bytes = b"", times: int = 1, pack: Callable[[bytes], bytes] = forms.zstd) -> None:
    packed = pack(data + base if misc & 4 else data)
    body = b"JITPERF1" + recording.pack("QII", time, len(data), len(packed))
    body += name.encode() + b"\0" + base + packed
    body = body.ljust(len(data) // 256, b"\0")
    for _ in range(times):
        recording.add(ATTACHMENT, body + bytes(-len(body) % 8), misc)


attach_raw = functools.partial(attach, pack=raw_zstd)
