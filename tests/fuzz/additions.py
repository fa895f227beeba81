"""Seeds for the perf.data target, with all that jitperf's recorder adds to perf's format."""

import json
from typing import Iterator, Sequence

from fuzz.parts import (CODE, KERNEL_TEXT, SEPARATOR, STACK, TEXT_MAP, attach_raw, small_dump,
                        small_library)
from support import dumps, side_files, synth
from support.read_frames import Run, add_function, add_stack, add_tagged
from support.synth import AARCH64, X86_64, Arch, Event, Recording

UNSAMPLED_TAG, STATUS_TAG, NAME_TAG = 0x504d5355, 0x54415453, 0x454d414e
LIBRARY, FINGERPRINT, ALIAS = 0x400000, 1 << 63 | 1 << 20, 0x0a00000000000000
FUNCTION = 0x500
SCRIPT = "var n=(e)=>e;function r(e){}"
SOURCE_MAP = json.dumps({"version": 3, "sources": ["a.ts"], "names": ["f"],
                         "sourcesContent": ["const f = (x) => x;\nfunction g(x) {}"],
                         "mappings": "IAAMA,EAAI,OACV"}).encode()


def start(arch: Arch = X86_64) -> Recording:
    recording = Recording(arch, [Event(sample_type=synth.DWARF | synth.IDENTIFIER)])
    attach_raw(recording, "", b"")
    recording.comm(1, "node", exec=True)
    recording.mmap(2, CODE, 0x10000, "//anon", prot=7)
    return recording


def sample(recording: Recording, time: int, address: int, caller: int, tid: int = synth.PID,
           beyond: Sequence[int] = ()) -> None:
    """The stack has two frame records. `beyond` holds the callers that its copy does not reach."""
    arch = recording.arch
    stack = arch.words(FUNCTION, FUNCTION + 9, STACK + 32, caller, STACK + 0x1000, CODE + 8)
    outer = b"OUTCHAIN" + arch.words(STACK + 32, CODE + 8, *beyond) if beyond else b""
    stack = stack.ljust(5 * len(outer), b"\0")
    recording.sample(time, address, tid=tid, stack=stack + outer,
                     registers={arch.sp: STACK, arch.fp: STACK + 16, 30: caller})
    recording.records[-1] = recording.records[-1][:-8] + arch.pack("Q", len(stack))


def with_side_file(arch: Arch) -> bytes:
    dump = dumps.Dump(arch)
    side = side_files.SideFile(dump)
    code = {X86_64: "55 4889e5 ffd0 9090 5d c3 9090", AARCH64: "fd7bbfa9 00003fd6 c0035fd6"}[arch]
    hot = dump.load(5, "JS:*r /a.js:1:24", CODE, code=bytes.fromhex(code), lines=[(0, "/a.js", 1)])
    dump.load(5, "Builtin:InterpreterEntryTrampoline", CODE + 64, 32)
    cold = dump.load(6, "JS:*r /a.js:1:24", CODE + 128, 16)
    dump.patch(25, hot, 4, b"\x90\x90")
    side.inlined_calls(hot, 8, "n", "m")
    side.kind(hot, side_files.OPTIMISED, "TurboFan")
    side.kind(cold, part_of=hot)
    side.source_map(4, "/a.js", SOURCE_MAP, "/a.js.map", SCRIPT)
    side.interpreter(5, CODE + 64, 32, side_files.in_slot(side_files.FP, -16),
                     side_files.in_slot(side_files.SP, 8))
    side.bytecode(6, "JS:~n /a.js:1:7", FUNCTION, 32, FUNCTION + 8, file="/a.js",
                  lines=[(0, "", 1)])
    side.thread_name(7, 101, "worker-1")
    side.event(22, side_files.GC, "scavenge", 3, 100)
    side.event(23, side_files.DEOPTIMISATION, "guard", 0, 101, CODE + 4, "r", "not an int")
    side.move(28, (FUNCTION, FUNCTION + 0x100))
    side.release_code(35, hot, CODE, 12)
    side.release(36, FUNCTION + 0x100, 32)
    recording = start(arch)
    recording.marker(3, "/gone/jit-100.dump")
    recording.mmap(3, LIBRARY, 0x1000, "/libjvm.so" if arch == AARCH64 else "/libnode.so")
    recording.fork(4, 100, tid=101)
    for time in 10, 20, 30, 40:
        sample(recording, time, CODE + 4, CODE + 72, beyond=[CODE + 6, CODE + 130])
        sample(recording, time + 1, CODE + 70, CODE + 6, 101)
    recording.exit(50)
    return SEPARATOR.join([recording.to_bytes(), dump.to_bytes(), b"", b"", side.to_bytes()])


def with_binaries() -> bytes:
    recording, library = start(), small_library("-s")
    pieces = X86_64.words(0, len(library)) + library + X86_64.words(len(library), 0)
    attach_raw(recording, f"binary/{FINGERPRINT:016x}", pieces)
    attach_raw(recording, "kernel/vdso", pieces)
    attach_raw(recording, "kernel/symbols", f"{KERNEL_TEXT:x} 40 T schedule\n".encode())
    recording.mmap(0, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", KERNEL_TEXT, pid=-1,
                   kind=synth.MMAP, mode=synth.KERNEL)
    recording.mmap(2, LIBRARY + 0x1000, 0x1000, "[vdso]")
    recording.mmap(2, LIBRARY, 0x1000, "/lib/libnode.so")
    mapping = recording.records.pop()
    recording.records.append(mapping[:56] + X86_64.words(FINGERPRINT) + mapping[64:])
    function = LIBRARY + library.index(b"\xe8", library.index(b"\xff\x25") + 22)
    sample(recording, 10, function, function + 5, beyond=[function + 5])
    sample(recording, 20, function + 0x1000, function + 5)
    recording.sample(30, KERNEL_TEXT + 8, mode=synth.KERNEL)
    return recording.to_bytes()


def with_read_code() -> bytes:
    """Also a process in another PID namespace, frames that were read, and unsampled time."""
    recording, inner = start(), dumps.Dump(pid=1)
    side = side_files.SideFile(inner)
    inner.load(5, "f", CODE + 0x1000)
    side.thread_name(6, 2, "pool-2-thread-1")
    attach_raw(recording, "map/perf-100.map", TEXT_MAP, 5)
    attach_raw(recording, "code/100-1", small_dump(X86_64))
    attach_raw(recording, "dump/200-1/jit-1.dump", inner.to_bytes())
    attach_raw(recording, "dump/200-1/jit-1.inlines", side.to_bytes())
    attach_raw(recording, "marker/200-4-1", b"dump/200-1/jit-1.dump\0")
    attach_raw(recording, "threads/200", b"200 1\n201 2\n")
    recording.marker(4, "/tmp/jit-1.dump", pid=200)
    recording.sample(10, CODE + 0x1000, pid=200, tid=201)
    add_tagged(recording, 11, STATUS_TAG, b"CPython\0it is too old\0")
    add_tagged(recording, 20, NAME_TAG, b"Thread-1\0")
    add_function(recording, 20, 1, "py::f:a.py", "a.py", [(0, 1), (4, 2)])
    add_stack(recording, 20, range(CODE, CODE + 0x40), [Run(STACK + 8, [(1, 4)])])
    sample(recording, 20, CODE + 4, CODE + 36)
    recording.inodes["/./jitted-100-1.so"] = CODE
    recording.mmap(21, ALIAS, 0x100, "/./jitted-100-1.so")
    sample(recording, 22, ALIAS + 4, ALIAS + 8)
    for cause in range(4):
        add_tagged(recording, 30, UNSAMPLED_TAG, X86_64.pack("IQ16s", cause, 25, b"sudo"))
        record = recording.records.pop()
        recording.records.append(record[:16] + X86_64.words(1000) + record[24:])
    return recording.to_bytes()


def every_addition() -> Iterator[bytes]:
    yield from (with_side_file(X86_64), with_side_file(AARCH64), with_binaries(), with_read_code())
