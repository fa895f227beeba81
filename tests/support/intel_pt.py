"""Builds Intel PT recordings. libipt's encoder writes the packets.

    trace = Processor(ticks=1000)
    trace.run([Instruction(0x1000, b"\\xc3", "return"), ...])
    recording = TracedRecording()
    recording.piece(trace.finish(), cpu=0)
"""

import ctypes
import functools
import struct
from dataclasses import dataclass
from typing import List, Optional, Sequence

from support.synth import CPU, IDENTIFIER, IP, PID, TID, TIME, X86_64, Event, Recording

AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, AUX_OUTPUT_HW_ID = 11, 12, 14, 15, 21
AUXTRACE_INFO, AUXTRACE, AUX_INDEX = 70, 71, 18
# libipt's enum pt_packet_type
(PAD, PSB, PSBEND, FUP, TIP, TIP_PGE, TIP_PGD, TNT_8, TNT_64, MODE, PIP, VMCS, CBR, TSC, TMA, MTC,
 CYC, STOP, OVF, MNT, EXSTOP, MWAIT, PWRE, PWRX, PTW) = range(2, 27)

PMU_TYPE = 8
TRACES, CYC_BIT, POWER_BIT, MTC_BIT, TSC_BIT, BRANCH_BIT = 1, 2, 0x10, 0x200, 0x400, 0x2000
MTC_SHIFT, TICKS_PER_CRYSTAL, RATIO = 3, 50, 20
MTC_TICKS = TICKS_PER_CRYSTAL << MTC_SHIFT
CONFIGS = {"none": 0, "tsc": TSC_BIT, "mtc": TSC_BIT | MTC_BIT | MTC_SHIFT << 14,
           "cyc": TSC_BIT | MTC_BIT | MTC_SHIFT << 14 | CYC_BIT}
# A nanosecond has two ticks.
CLOCK = (20, 1 << 19, 0)


@functools.lru_cache(maxsize=None)
def libipt() -> ctypes.CDLL:
    library = ctypes.CDLL("libipt.so.2")
    library.pt_alloc_encoder.restype = ctypes.c_void_p
    return library


@functools.lru_cache(maxsize=4096)
def packet(kind: int, layout: str = "", *fields: int) -> bytes:
    """`layout` is that of the payload in libipt's struct pt_packet."""
    out = ctypes.create_string_buffer(16)
    config = struct.pack("3Q", 24, ctypes.addressof(out), ctypes.addressof(out) + len(out))
    encoder = ctypes.c_void_p(libipt().pt_alloc_encoder(config))
    size = libipt().pt_enc_next(encoder, struct.pack("Q" + layout, kind, *fields).ljust(32, b"\0"))
    libipt().pt_free_encoder(encoder)
    assert size > 0
    return out.raw[:size]


@dataclass(frozen=True)
class Instruction:
    address: int
    code: bytes
    kind: str = "-"  # or call, jmp, jcc, return, syscall, sysret; an indirect one ends with *

    @property
    def end(self) -> int:
        return self.address + len(self.code)


class Processor:
    """Writes what the hardware would, with short addresses and compressed returns."""

    def __init__(self, ticks: int = 2000, timing: str = "tsc", sync_every: int = 4096) -> None:
        self.ticks, self.timing, self.sync_every = ticks, timing, sync_every
        self.out = bytearray()
        self.taken: List[bool] = []
        self.returns: List[int] = []
        self.last_ip = self.synced_at = 0
        self.cycles_at = ticks
        self.times: List[int] = []  # of each instruction, in nanoseconds
        self.sync()

    def add(self, kind: int, layout: str = "", *fields: int) -> None:
        self.flush()
        self.out += packet(kind, layout, *fields)

    def flush(self) -> None:
        if self.taken:
            bits = sum(bit << place for place, bit in enumerate(reversed(self.taken)))
            self.out += packet(TNT_8, "BQ", len(self.taken), bits)
            self.taken = []

    def finish(self) -> bytes:
        self.flush()
        return bytes(self.out)

    def cycles(self) -> None:
        if self.timing == "cyc" and self.ticks > self.cycles_at:
            self.add(CYC, "Q", self.ticks - self.cycles_at)
            self.cycles_at = self.ticks

    def address(self, kind: int, ip: Optional[int]) -> None:
        if kind != FUP:
            self.cycles()
        if ip is None:
            self.add(kind, "IQ", 0, 0)
            return
        form, bits = (1, 16) if ip >> 16 == self.last_ip >> 16 else \
            (2, 32) if ip >> 32 == self.last_ip >> 32 else (3, 48)
        self.add(kind, "IQ", *((form, ip % 2**bits) if self.last_ip else (3, ip % 2**48)))
        self.last_ip = ip

    def branch(self, taken: bool) -> None:
        if not self.taken:
            self.cycles()
        self.taken.append(taken)
        if len(self.taken) == 6:
            self.flush()

    def stamp(self) -> None:
        self.cycles()
        if self.timing != "none":
            self.add(TSC, "Q", self.ticks % 2**56)
        if self.timing in ("mtc", "cyc"):
            self.add(TMA, "HH", self.ticks // TICKS_PER_CRYSTAL % 2**16,
                     self.ticks % TICKS_PER_CRYSTAL)

    def sync(self, ip: Optional[int] = None) -> None:
        self.add(PSB)
        self.last_ip, self.returns, self.synced_at = 0, [], len(self.out)
        self.stamp()
        self.add(CBR, "B", RATIO)
        self.add(MODE, "II", 0, 1)
        if ip is not None:
            self.address(FUP, ip)
        self.add(PSBEND)

    def spend(self, ticks: int) -> None:
        end = self.ticks + ticks
        while self.timing in ("mtc", "cyc") and end // MTC_TICKS > self.ticks // MTC_TICKS:
            self.ticks += MTC_TICKS - self.ticks % MTC_TICKS
            self.cycles()
            self.add(MTC, "B", self.ticks // MTC_TICKS % 256)
        self.ticks = end

    def sleep_until(self, ticks: int) -> None:
        self.ticks = ticks
        self.stamp()

    def step(self, now: Instruction, target: int) -> None:
        self.spend(20)
        self.times.append(self.ticks // 2)
        if now.kind.startswith("call"):
            self.returns = self.returns[-63:] + [now.end]
        if now.kind == "jcc":
            self.branch(target != now.end)
        elif now.kind == "return" and self.returns and self.returns.pop() == target:
            self.branch(True)
        elif now.kind == "syscall":
            self.address(TIP_PGD, None)
            self.spend(500)
            self.address(TIP_PGE, target)
        elif now.kind in ("return", "sysret") or now.kind.endswith("*"):
            self.address(TIP, target)
        if now.kind == "jcc" and len(self.out) - self.synced_at > self.sync_every:
            self.sync(target)

    def follow(self, instructions: Sequence[Instruction]) -> None:
        """All but the last run."""
        for now, following in zip(instructions, instructions[1:]):
            self.step(now, following.address)

    def interrupt(self, ip: int) -> None:
        self.address(FUP, ip)
        self.address(TIP_PGD, None)

    def run(self, instructions: Sequence[Instruction]) -> None:
        """Tracing begins at the first, and an interrupt ends it before the last."""
        self.address(TIP_PGE, instructions[0].address)
        self.follow(instructions)
        self.interrupt(instructions[-1].address)


class TracedRecording(Recording):
    """As perf makes it: per CPU, or else per thread, and then without times in its records."""

    def __init__(self, timing: str = "tsc", per_cpu: bool = True, snapshots: bool = False,
                 others: Sequence[Event] = (), config: int = 0, wide: bool = False) -> None:
        """`wide` says that the switches of all threads are recorded."""
        fields = IP | TID | IDENTIFIER | per_cpu * CPU | (per_cpu and timing != "none") * TIME
        super().__init__(X86_64, [
            Event("intel_pt//", fields, PMU_TYPE, TRACES | BRANCH_BIT | CONFIGS[timing] | config,
                  period=1, monotonic=False), *others])
        self.per_cpu = per_cpu
        self.time_conv(*CLOCK)
        self.add(AUXTRACE_INFO, self.pack(
            "II17Q", 1, 0, PMU_TYPE, *CLOCK, 1, TSC_BIT, 0x800, 2 * per_cpu + wide, snapshots,
            per_cpu, MTC_BIT, 0x3c000, 2 * TICKS_PER_CRYSTAL, 2, CYC_BIT, RATIO, 0))

    def attr(self, event: Event) -> bytes:
        """The trace's event notes context switches, and any other writes into the trace."""
        attr = bytearray(super().attr(event))
        attr[43] |= 4 if event.type == PMU_TYPE else 0x80
        return bytes(attr)

    def on_cpu(self, kind: int, body: bytes, time: int, cpu: int, pid: int = PID,
               tid: Optional[int] = None, misc: int = 0, event: int = 0) -> None:
        self.add(kind, body + self.select(event, [
            (TID, self.pack("II", pid, tid or pid)), (TIME, self.pack("Q", time)),
            (CPU, self.pack("Q", cpu)), (IDENTIFIER, self.pack("Q", event + 1))]), misc)

    def start(self, time: int, cpu: int = 0, pid: int = PID, tid: Optional[int] = None) -> None:
        self.on_cpu(ITRACE_START, self.pack("II", pid, tid or pid), time, cpu, pid, tid)

    def piece(self, data: bytes, cpu: int = 0, tid: int = PID, offset: int = 0,
              reference: int = 1) -> None:
        data += bytes(-len(data) % 8)
        self.add(AUXTRACE, self.pack("3QIiiI", len(data), offset, reference, cpu, tid,
                                     cpu if self.per_cpu else -1, 0))
        self.records[-1] += data

    def pieces(self, data: bytes, size: int, cpu: int = 0, tid: int = PID) -> None:
        for offset in range(0, len(data), size):
            self.piece(data[offset:offset + size], cpu, tid, offset)
            self.round()

    def to_bytes(self) -> bytes:
        """With the index of pieces, by which perf knows of them ahead."""
        self.features[AUX_INDEX] = bytes(8)
        place, entries = struct.unpack_from("Q", super().to_bytes(), 40)[0], []
        for record in self.records:
            if record[0] == AUXTRACE:
                entries.append(self.pack("QQ", place, 48))
            place += len(record)
        self.features[AUX_INDEX] = self.pack("Q", len(entries)) + b"".join(entries)
        return super().to_bytes()
