"""Seeds for the CPython target: the memory of a tiny CPython 3.12, under each version's number."""

import functools
import struct
from typing import Iterator

BASE = 0x10000
DYNAMIC, HASH, SYMBOLS, STRINGS, VERSION, INTERPRETER, THREAD, CFRAME, FRAME, ENTRY = (
    176, 240, 288, 408, 480, 536, 616, 768, 784, 856)
CODE, NAME, FILE, LINES, TYPE, SELF, KEYS, VALUES, TID, ID_KEY, NAME_KEY, RUNTIME, END = (
    928, 1136, 1184, 1248, 1296, 1504, 1552, 1624, 1640, 1672, 1728, 1776, 2552)
# From 3.13: the word of _PyRuntime that holds each offset in 3.13, 3.14 and 3.15, and the offset.
PUBLISHED = [(5, 5, 5, 768), (9, 9, 9, 72), (21, 24, 24, 8), (23, 26, 26, 64), (25, 28, 31, 144),
             (29, 32, 40, 8), (31, 34, 42, 56), (32, 35, 43, 72), (33, 36, 44, 70),
             (35, 40, 48, 112), (37, 42, 50, 128), (38, 43, 51, 136), (39, 44, 52, 68),
             (43, 48, 56, 192), (45, 51, 59, 8), (65, 75, 87, 16), (66, 76, 88, 32),
             (68, 78, 90, 32), (69, 79, 91, 16), (70, 80, 92, 40)]
EXPORTS = {"_PyEval_EvalFrameDefault": 8, "Py_Version": VERSION, "_PyRuntime": RUNTIME,
           "PyCode_Type": 16}


def gnu_hash(name: str) -> int:
    return functools.reduce(lambda value, byte: (value * 33 + byte) % 2**32, name.encode(), 5381)


def cpython() -> Iterator[bytes]:
    memory = bytearray(END)

    def put(offset: int, layout: str, *values: object) -> None:
        struct.pack_into("<" + layout, memory, offset, *values)

    put(0, "5s27xQ16xH", b"\x7fELF\2", 64, 2)
    put(64, "I52xI12xQ16xQ", 1, 2, DYNAMIC, 64)
    put(DYNAMIC, "6Q", 0x6ffffef5, HASH, 6, SYMBOLS, 5, STRINGS)
    put(HASH, "5I", 1, 1, 0, 0, 1)
    names = "\0".join(EXPORTS) + "\0"
    put(STRINGS, f"{len(names)}s", names.encode())
    for index, (name, address) in enumerate(EXPORTS.items()):
        put(HASH + 20 + 4 * index, "I", gnu_hash(name) & ~1 | (index == len(EXPORTS) - 1))
        put(SYMBOLS + 24 * (index + 1), "I2xHQQ", names.index(name), 1, address, 8)
    put(RUNTIME, "8s32xQ", b"xdebugpy", BASE + INTERPRETER)
    put(INTERPRETER + 72, "Q", BASE + THREAD)
    put(THREAD + 56, "Q80xQ", BASE + CFRAME, 1)
    put(CFRAME, "Q", BASE + FRAME)
    put(FRAME, "QQ40xQ", BASE + CODE, BASE + ENTRY, BASE + CODE + 196)
    put(ENTRY + 70, "B", 3)
    put(CODE + 8, "QQ44xI40xQ8xQQ", BASE + 16, 8, 5, BASE + FILE, BASE + NAME, BASE + LINES)
    put(NAME + 16, "Q8xQ2s", 1, 0x64, b"f")
    put(FILE + 16, "Q8xQ16x6s", 2, 0x28, "ä€".encode("utf-16-le"))
    put(LINES + 16, "Q8x11s", 11, bytes.fromhex("8000 d90102 e84301 f8 f102"))
    # A Thread with a dict that shares its keys. One type stands for all, and SELF for its dict.
    put(FRAME + 72, "Q", BASE + SELF)
    put(TYPE + 168, "Q", 1 << 4 | 1 << 24 | 1 << 28 | 1 << 29)
    put(SELF - 24, "Q24xQ16xQQ", BASE + SELF, BASE + TYPE, BASE + KEYS, BASE + VALUES)
    put(KEYS + 9, "BB13xQ8xQ8xQ", 3, 2, 2, BASE + ID_KEY, BASE + NAME_KEY)
    put(VALUES, "QQ8xQQI", BASE + TID, BASE + NAME, BASE + TYPE, 8, 1)
    put(NAME + 8, "Q", BASE + TYPE)
    put(ID_KEY + 16, "Q16x10s", 10, b"_native_id")
    put(NAME_KEY + 16, "Q16x5s", 5, b"_name")
    for minor in range(11, 16):
        if minor >= 13:
            put(RUNTIME + 8, "760xQ", BASE + INTERPRETER)
            put(THREAD + 64, "Q", BASE + FRAME)
            for *words, offset in PUBLISHED:
                put(RUNTIME + 8 * words[minor - 13], "Q", offset)
        put(VERSION, "Q", 0x030000f0 | minor << 16)
        yield bytes(memory)
