"""Seeds for the targets that read what a running process shows or answers."""

import struct
from typing import Iterator

from fuzz.parts import KALLSYMS, SEPARATOR, small_dump
from support import dumps
from support.synth import X86_64, padded

BASE = 0x10000
NAMES = r"""JS:*'f /app/a.js:1:2
JS:o+get x file:///a%20b.mjs:10:2
LazyCompile:~f node:fs:1
JS:wasm-function[3]-3-liftoff
Builtin:ArrayPrototypeSort
RegExp.> src: 'a' flags: 'g'
Builtins_StringAddHandler
a.B$$Lambda$14/0x0000000800c03000.f(int) [tier 4 OSR]
int a.B.f(java.lang.Object, int)
Ljava/util/Map;get([[ILjava/lang/Object;)V
La/B;\355\240\275\355\270\200\300\200()I
py::C.f:/a.py
[JIT] block in +@@app.rb:12
void [app] N.C`1[System.Int32]::F(int32)[OptimizedTier1OSR]
stub<1> GenerateResolveStub<VSD>
N.C:F (int,string)
$lists:'-f/1-fun-0-'/2
$global::call_light_bif
TRACE-1$f$12
JIT$C::f
julia_f_123
japi1_#3_45
evalexpr_0_1
deform_0_1
zjit::block in f@app.rb:12
__gufunc__._ZN3app1fB2v1Ex
Ion: f (a.js:1:2)
JSC-FTL: f#AbCdEf:[0x1->0x2, DFGFunctionCall, 10]
wasm[0]::function[3]::f
guest-0x400000
_ZN8__main__1fB2v1B38c8tJTIcFKzyF2ILShI4CrgQElQb6HczSBAA_3dEx
_ZN4core3fmt5write17h0123456789abcdefE
_RNvCs1_1a1f
http-8080-exec-7
/tmp/jit-100.dump (deleted)
dump/100-1/jit-100.dump
../maps/./a%20b.js.map?v=1
file:///a/../b.map
</script>\342\200\256
0,2-5
1.5,2.25 3,
10%/2,50%-60%"""


def text() -> Iterator[bytes]:
    yield from (name.encode().decode("unicode_escape").encode("latin-1")
                for name in NAMES.splitlines())


def attach() -> Iterator[bytes]:
    def frame(message: str, first: int = 0x81) -> bytes:
        size = len(message)
        return bytes([first, *([size] if size < 126 else [126, *divmod(size, 256)])]) + (
            message.encode())

    yield b'\0HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\n[{"id": "a-1"}]'
    worker = '{"method":"NodeWorker.%s","params":{"sessionId":"1","message":"%s"}}'
    yield b"\1HTTP/1.1 101 Switching Protocols\r\n\r\n" + b"".join([
        frame('{"id":1,', 0x01), frame("ping", 0x89), frame('"<jitperf></jitperf>"}', 0x80),
        frame(worker % ("attachedToWorker", "x" * 64)), frame('{"id":2,"result":{}}'),
        frame(worker % ("receivedMessageFromWorker", "<jitperf>no room</jitperf>"))])
    yield b"\2DOTNET_IPC_V1\0" + struct.pack("<HBBHI", 24, 0xff, 0, 0, 0)
    later = dumps.Dump()
    later.load(100, "third", BASE + 0x200, 8)
    yield b"\3" + small_dump(X86_64)[:-20] + SEPARATOR + later.to_bytes()


def jvm() -> Iterator[bytes]:
    def counter(name: str, data: bytes) -> bytes:
        start = 24 + len(padded(name))
        return struct.pack("<3i4xi4x", start + len(data), 24, len(data), start) + (
            padded(name) + data)

    entries = [counter("sun.rt.jvmCapabilities", padded("1")),
               counter("sun.gc.cause", padded("No GC")),
               counter("sun.gc.lastCause", padded("System.gc()")),
               counter("sun.gc.collector.0.name", padded("G1 young collection pauses")),
               counter("sun.gc.collector.0.invocations", bytes(8))]
    counters = struct.pack("<24xii", 32, len(entries)) + b"".join(entries) + bytes(96)
    for answer, note in [
            (b"0\nreturn code: -1\n",
             b"Uncommon trap: reason=null_check action=none pc=0x10 method=a.B.f([ILa/C;)V @ 3"),
            (b"0\nOpenJDK 64-Bit Server VM\nJDK 17.0.1\n", b"DEOPT PACKING pc=0x10 sp=0x20")]:
        yield SEPARATOR.join([answer, note, b"dir=/tmp,maxsize=5m,perfmap,notiers", counters])


def proc() -> Iterator[bytes]:
    """The memory has pointers to libuv's copy of the arguments and to a signal's handle."""
    memory = struct.pack("<5Q16s", BASE + 16, BASE + 56, BASE + 40, BASE + 45, 0,
                         b"node\0--inspect")
    memory += struct.pack("<8xQi76xQi28x", 1, 16, 1, 10)
    others = [
        b'A=1\0NODE_OPTIONS=--inspect_port "[::1]:\\9230" --env-file-if-exists=/.env\0',
        b"10000-10100 rw-p 00001000 08:01 12    /bin/node\n10100-10200 rw-p 0 00:00 0 \n",
        b"State:\tS (sleeping)\nTgid:\t7\nUid:\t0\t0\nNStgid:\t7\t1\nSigCgt:\t0000000000000004\n",
        b"7 (a) b) S" + b" 1" * 20,
        b"sl local\n 0: 0100007F:240D 00000000:0000 0A 0:0 00:0 0 0 0 77\n 1: " + b"0" * 32 +
        b":0050 0:0 0A 0:0 00:0 0 0 0 78\n",
        b"0: 00000002 0 00010000 0001 01 79 /tmp/dotnet-diagnostic-7-1-socket\n",
        b"7 0x10000 0x2 0xffffffff 0x0 0x0 0x0 0x7ffc0000 0x400000\n",
        b"[<0>] schedule+0x4/0x38\n[<0>] in_module+0x1/0x10 [ext4]\n", KALLSYMS, b"A=1\n", memory]
    for arguments in b"node\0--inspect=localhost:0\0--disable-sigusr1\0a.js\0", b"title\0\0\0":
        yield SEPARATOR.join([arguments, *others])
