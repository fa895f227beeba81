"""The inputs from which each target starts. Its NAME_fuzzer.c says what they hold."""

import base64
import dataclasses
import json
import re
import struct
import tarfile
from pathlib import Path
from typing import Callable, Dict, Iterator, List

from fuzz.parts import SEPARATOR, TEXT_MAP, small_dump, small_library
from fuzz.processes import attach, jvm, proc, text
from fuzz.pythons import cpython
from fuzz.recordings import perf_data
from support import dumps, forms
from support.side_files import OPTIMISED, SideFile, with_every_record
from support.synth import AARCH64, I386, S390X, X86_64
from support.tools import BUILD, ROOT, run, scratch_folder

BIG_AARCH64 = dataclasses.replace(AARCH64, order=">")

INSTRUCTIONS = [
    b"",
    bytes.fromhex("41 0e10 8602 43 0d06 50 0a 0c0708 c6 44 0b"),  # a frame pointer, two exits
    bytes.fromhex("0f0b 7708 8000 3f 1a 3b 2a 33 24 22"),  # a PLT's expression
    bytes.fromhex("0204 1006 02 7600 160c 03 7710 06 090305 0710 0803 2e10 1203 7e 1103 7d"),
    bytes.fromhex("0f10 7700 12 280100 96 0e0800000000000000 2d 1403 01 1503 7f 137e 2f0302"),
]


def split_function() -> bytes:
    dump = dumps.Dump()
    side = SideFile(dump)
    hot = dump.load(5, "f", 0x1000, code=bytes.fromhex("53 9090 5b c3"))
    side.kind(hot, OPTIMISED, "tracer")
    side.kind(dump.load(6, "f.cold", 0x1010, code=bytes.fromhex("ebf1")), part_of=hot)
    dump.patch(7, hot, 1, bytes.fromhex("eb0d"))
    return dump.to_bytes() + SEPARATOR + side.to_bytes()


def jitdump() -> Iterator[bytes]:
    yield from (small_dump(arch) for arch in (X86_64, AARCH64, I386, S390X))
    yield split_function()


def side_file() -> Iterator[bytes]:
    yield from (with_every_record(dumps.Dump(arch)).to_bytes() for arch in (X86_64, BIG_AARCH64))


def cfi() -> Iterator[bytes]:
    for choice, arch in (0, X86_64), (1, AARCH64), (5, BIG_AARCH64):
        for instructions in INSTRUCTIONS:
            frames, _ = dumps.unwind_tables(arch, 64, instructions)
            yield bytes([choice, 64 // 4 - 1]) + frames
            yield bytes([choice, 64 // 4 - 1]) + frames[:-4] + frames


def derive() -> Iterator[bytes]:
    for code in ("55 4889e5 53 4883ec18 e8f0ffffff 85c0 7402 ffe0 488b5df8 c9 c3",
                 "4c8d542408 4883e4c0 41ff72f8 55 4889e5 4152 ffd0 4c8b55f8 c9 498d62f8 c3",
                 "488b4500 50 ffd0 4883c428 5b 5d c3", "e810000000 9090 0000 eb00"):
        yield from (bytes([mode]) + bytes.fromhex(code) for mode in (0, 1, 9))
    for code in ("d503233f a9be7bfd 910003fd f9000bf3 94000010 b4000040 d61f0000 a8c27bfd d65f0bff",
                 "d288ac0c f2a0246c cb2c63ff 18000061 d63f0000 5800005f d63f03e0 8b2c63ff d65f03c0",
                 "d100c3ff 10000061 8b208821 d61f0020 90000000 0c882fe0 14001000 927ae53f"):
        words = b"".join(bytes.fromhex(word)[::-1] for word in code.split())
        yield from (bytes([mode]) + words for mode in (0x80, 0x81, 0x89))


def v8_tables() -> Iterator[bytes]:
    positions, bytecode, sizes = b"\1\x34\2\x2c\4\x0b", b"\3\0\0\3\0\0\2", b"\x14\5\6\7"
    safepoints = b"\2\0\0\0\x91\0\0\0" + b"\x10\0\0" + b"\x20\1\x65"
    yield SEPARATOR.join([positions, bytecode, sizes, safepoints])
    notes = [b"\x43\4\7\0\0\0\x47\0\xff\xff\xff\xff\x4b\0\2\x4f\0%c\0\0\0" % n for n in (0, 1)]
    yield SEPARATOR.join([positions, bytecode, sizes, b"".join(notes)[::-1]])


def text_map() -> Iterator[bytes]:
    yield TEXT_MAP


def source_map() -> Iterator[bytes]:
    script = "var n=(e)=>e,t=class{constructor(){}};function r(e){}"
    plain = {"version": 3, "sources": ["../a.ts"], "names": ["é"], "sourceRoot": "webpack://a/b",
             "sourcesContent": ["const é: F = (x) => x; class A<T> { constructor() {} }\n"
                                "export async function* g<T>(x) {}"],
             "mappings": "IAAMA,EAAO,eAAuB,iBACpC;A"}
    index = {"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": plain}]}
    for content in json.dumps(plain).encode(), json.dumps(index).encode():
        yield content + SEPARATOR + script.encode()
        url = b"data:application/json;base64," + base64.b64encode(content)
        yield url + SEPARATOR + script.encode() + b"\n//# sourceMappingURL=" + url + b"\n//"


def tar() -> Iterator[bytes]:
    for form in tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT:
        member = tarfile.TarInfo("folder/" * 16 + "file")
        member.size = 3
        plain = member.tobuf(form) + b"abc".ljust(3 * 512, b"\0")
        yield from (plain, forms.zstd(plain))


def elf() -> Iterator[bytes]:
    for flags in (["-s"], ["-g"], ["-gdwarf-3", "-fno-asynchronous-unwind-tables"],
                  ["-g", "-gz", "-Wl,--hash-style=sysv"], ["-g", "-c"]):
        yield small_library(*flags)
    # DW_LNE_define_file takes the place of a DW_LNE_set_address.
    yield re.sub(rb"(?s)\0\x09\x02.{8}", b"\0\x09\x03file\0\0\0\0", small_library("-gdwarf-3"))
    yield struct.pack("<5s27xQ16xH6xI52x", b"\x7fELF\2", 64, 1, 1)  # its one segment is empty
    yield b"#! /bin/sh -e\n"


def qemu_blocks() -> Iterator[bytes]:
    for form in "<Q24xQQ", "<I20xQQ":
        yield b"".join(struct.pack(form, 0x400000 + at, 0x10000 + at + 192, 300).ljust(512, b"\0")
                       for at in range(0, 5120, 512))


TARGETS: Dict[str, Callable[[], Iterator[bytes]]] = {
    seeds.__name__: seeds
    for seeds in (jitdump, side_file, cfi, derive, text_map, source_map, perf_data, tar, cpython,
                  v8_tables, elf, qemu_blocks, attach, jvm, proc, text)}


def write(target: str, folder: Path) -> List[Path]:
    """The same bytes, in the same order, at every call."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / f"seed-{number}": seed for number, seed in enumerate(TARGETS[target]())}
    for path, seed in files.items():
        path.write_bytes(seed)
    return list(files)


def write_examples(target: str, folder: Path) -> None:
    """The example JIT's dumps and side files. Their times and addresses differ at every call."""
    folder.mkdir(parents=True, exist_ok=True)
    for program in ("fib", "chain") if target in ("jitdump", "side_file") else ():
        with scratch_folder() as scratch:
            run(BUILD / "examples/minijit", ROOT / f"examples/{program}.mini", 1,
                env={"JITDUMPDIR": str(scratch)})
            [dump] = scratch.glob("*.dump")
            before = dump.read_bytes() + SEPARATOR if target == "jitdump" else b""
            (folder / program).write_bytes(before + dump.with_suffix(".inlines").read_bytes())
