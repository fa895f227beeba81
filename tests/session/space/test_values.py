"""What a frame's value means, by process and time, in synthetic recordings."""

import json
import platform
from pathlib import Path
from typing import Callable, List, Optional, Sequence, Tuple

import pytest

from report.export.readers import export, load_pprof
from report.profiles import cells
from support.dumps import Dump, fixed_frame
from support.perf import inject, jitperf
from support.script import jitperf_script
from support.side_files import (BYTECODE, FP, INLINED_CALLS, MOVES, NOWHERE, SP, SideFile,
                                in_register, in_slot, with_every_record)
from support.synth import AARCH64, DWARF, PID, X86_64, Arch, Event
from support.tools import Argument
from support.views import our_stacks, recording_of, slot, stacks

STACK = 0x7fff_0000_0000
LOOP, HELPER = slot(1), slot(2)
A, B, C = 0xa000, 0xb000, 0xc000
RBX_IN_DWARF, RBX_IN_PERF = 3, 1


class World:
    """The interpreter `loop` has frames of four words: the value, the position, one that is free
    and the return address. It calls itself and `helper`."""

    def __init__(self, folder: Path, arch: Arch = X86_64) -> None:
        self.folder, self.arch, self.dump = folder, arch, Dump(arch)
        self.dump.load(10, "loop", LOOP, cfi=fixed_frame(32, arch))
        self.dump.load(10, "helper", HELPER, cfi=fixed_frame(32, arch))
        self.side = SideFile(self.dump)
        self.side.interpreter(11, LOOP + 8, 32, in_slot(SP, 0), in_slot(SP, 8))
        self.recording = recording_of(self.dump, folder, [Event(sample_type=DWARF)])

    def sample(self, time: int, *values: int, positions: Sequence[int] = (), ip: int = LOOP + 16,
               pid: int = PID, rbx: int = 0) -> None:
        """Has a frame for each value, innermost first."""
        words: List[int] = []
        for index, value in enumerate(values):
            words += [value, positions[index] if positions else 0, 0,
                      LOOP + 20 if index + 1 < len(values) else 0]
        self.recording.sample(time, ip, pid=pid, stack=self.arch.words(*words),
                              registers={RBX_IN_PERF: rbx, self.arch.sp: STACK})

    def write(self) -> Path:
        self.dump.write(self.folder)
        self.side.write(self.folder)
        return self.recording.write(self.folder / "perf.data")

    def stacks(self) -> List[str]:
        """On which the raw and the injected recording, and both unwinders, must agree."""
        result = our_stacks(self.write())
        if self.arch.name == platform.machine():
            assert stacks(jitperf_script(self.write(), "--unwinder", "libunwind")) == result
        return result

    def lines(self, *options: Argument) -> List[List[Optional[str]]]:
        return [[frame.srcline for frame in sample.frames] for sample in jitperf_script(
            self.write(), *options, fields="comm,tid,time,event,ip,sym,dso,srcline")]


@pytest.fixture
def world(scratch: Path) -> World:
    made = World(scratch)
    made.side.bytecode(20, "a", A, count=0x100)
    made.side.bytecode(20, "b", B)
    return made


@pytest.mark.parametrize("arch", [X86_64, AARCH64])
def test_only_known_values_in_the_range_are_named(scratch: Path, arch: Arch) -> None:
    world = World(scratch, arch)
    world.side.bytecode(20, "a", A, count=0x100)
    world.side.bytecode(20, "b", B)
    world.sample(15, A)
    world.sample(30, A, B + 1, A + 0xff, A + 0x100, B)
    world.sample(31, A, B, ip=LOOP + 4)
    world.sample(32, A, B, ip=HELPER + 16)
    assert world.stacks() == ["loop", "a loop a loop b", "loop b", "helper b"]


def test_reuse_and_release(world: World) -> None:
    world.side.bytecode(40, "c", A)
    world.side.release(60, A, 0x1000)
    for time in 30, 50, 70:
        world.sample(time, A, A + 1, B)
    assert world.stacks() == ["a a b", "c a b", "loop loop b"]


def test_moves(world: World) -> None:
    world.side.move(40, (A, C), (B, A))
    world.side.move(60, (C, C + 0x10))
    # B has left, and nothing was described at 1, so the targets mean nothing.
    world.side.move(80, (B, A), (1, C + 0x10))
    for time in 30, 50, 70, 90:
        world.sample(time, A, B, C + 0x10, C + 0x108)
    assert world.stacks() == ["a b loop loop", "b b a loop", "b b a a", "loop b loop a"]


def test_a_child_inherits_and_exec_forgets(world: World) -> None:
    own = Dump(pid=101)
    own_side = SideFile(own)
    own_side.move(60, (A, C))
    own_side.bytecode(60, "of_child", B)
    own_side.write(world.folder)
    world.side.bytecode(50, "later", A)
    world.recording.fork(40, 101)
    world.recording.marker(55, own.write(world.folder), pid=101)
    world.sample(56, A, B, C, pid=101)
    world.sample(70, A, B, C, pid=101)
    world.sample(71, A, B, C)
    world.recording.comm(80, "other", exec=True)
    world.sample(90, A)
    assert our_stacks(world.write()) == ["a b loop", "a of_child a", "later b loop", "[unknown]"]


def test_a_child_from_before_the_recording_has_its_parents_past(world: World) -> None:
    own = Dump(pid=101)
    own.header = own.header[:24] + own.pack("2Q", 25, 0)  # the time of its making
    own_side = SideFile(own)
    own_side.bytecode(26, "of_child", B)
    own_side.write(world.folder)
    world.side.bytecode(27, "later", A, count=B + 1 - A)
    world.recording.records.clear()
    for dump in own, world.dump:
        world.recording.marker(0, dump.write(world.folder), pid=101)
    world.sample(30, A, B, pid=101)
    assert stacks(jitperf_script(world.write())) == ["a of_child"]


def test_engines_have_their_own_values(world: World) -> None:
    world.side.engine = 2
    world.side.interpreter(21, HELPER, 64, in_slot(SP, 0))
    world.side.bytecode(21, "other", A)
    world.side.release(40, 0, 2**64 - 1)
    world.sample(30, A, A, ip=HELPER + 16)
    world.sample(50, A, A, ip=HELPER + 16)
    assert world.stacks() == ["other a", "helper a"]


@pytest.mark.parametrize("name, expected", [("loop", "a"), ("compiled", "compiled")])
def test_only_other_code_ends_a_range(world: World, name: str, expected: str) -> None:
    world.dump.load(40, name, LOOP, cfi=fixed_frame(32))
    world.side.interpreter(60, LOOP, 64, NOWHERE)
    for time in 30, 50, 70:
        world.sample(time, A)
    assert world.stacks() == ["a", expected, name]


def test_registers_and_slots_that_are_not_there(world: World) -> None:
    world.side.interpreter(21, LOOP, 64, in_register(RBX_IN_DWARF))
    world.side.interpreter(40, LOOP, 64, in_slot(SP, -32))
    world.side.interpreter(60, LOOP, 64, in_slot(FP, 0))
    for time in 30, 50, 70:
        world.sample(time, A, A, rbx=B)
    assert world.stacks() == ["b b", "loop loop", "loop loop"]


@pytest.mark.parametrize("unwinder", ["builtin"] + ["libunwind"] * (platform.machine() == "x86_64"))
def test_lines(world: World, unwinder: str) -> None:
    lines = [(2, "", 5), (6, "other.x", 9), (8, "", 0), (9, "", 7)]
    world.side.interpreter(21, LOOP, 64, in_slot(SP, 0), in_slot(SP, 8), shift=32)
    world.side.bytecode(21, "tagged", A, first_position=53, file="own.x", lines=lines)
    world.sample(30, *[A] * 7,
                 positions=[(53 + offset) << 32 for offset in (-1, 1, 2, 7, 8, 15, 16)])
    world.side.interpreter(40, LOOP, 64, in_slot(SP, 0), in_slot(SP, 8), in_register(RBX_IN_DWARF))
    world.side.bytecode(40, "pointed", B, count=64, first_position=B + 8, file="own.x", lines=lines)
    world.side.move(41, (B, C))
    world.sample(50, C, C, B, positions=[C + 10, C + 10, B + 14], rbx=C + 17)
    assert world.lines("--unwinder", unwinder) == [
        ["own.x:?", "own.x:?", "own.x:5", "other.x:9", "own.x:?", "other.x:7", "own.x:?"],
        ["other.x:7", "own.x:5", "other.x:9"]]


def test_a_handler_holds_its_callers_position(world: World) -> None:
    world.side.interpreter(21, HELPER, 64, NOWHERE, running=in_register(RBX_IN_DWARF))
    world.side.bytecode(21, "a", A, first_position=50, file="a.x", lines=[(0, "", 5), (6, "", 9)])
    for time, rbx in (30, 56), (31, 1000):
        world.sample(time, 0, A, A, positions=[0, 50, 50], ip=HELPER + 16, rbx=rbx)
    assert world.stacks() == ["helper a a"] * 2
    assert [lines[1:] for lines in world.lines()] == [["a.x:9", "a.x:5"], ["a.x:5", "a.x:5"]]


def test_pprofs_mapping_covers_a_frame_whose_position_is_unknown(world: World) -> None:
    above_all_code = STACK - 0x1000
    world.side.bytecode(21, "last", above_all_code, file="a.x", lines=[(0, "", 5)])
    world.sample(30, above_all_code, positions=[1000])
    profile = load_pprof(export(world.write(), world.folder / "p.pb.gz"))
    location = profile["location"][profile["sample"][0]["location_id"][0] - 1]
    mapping = profile["mapping"][location["mapping_id"] - 1]
    assert above_all_code <= location["address"] < mapping["memory_limit"]


def test_a_second_copy_of_a_dump_moves_nothing_twice(world: World) -> None:
    copy = world.folder / "copy"
    copy.mkdir()
    world.side.move(40, (A, C))
    world.side.move(60, (B, A))
    world.side.write(copy)
    world.recording.marker(25, world.dump.write(copy))
    world.sample(70, A, C)
    assert our_stacks(world.write()) == ["b a"]


def test_versions_merge_and_interpreted_is_the_first(world: World) -> None:
    world.side.bytecode(21, "JS:~f app.js:1:2", C)
    world.dump.load(40, "JS:^f app.js:1:2", slot(3))
    world.dump.load(41, "JS:*f app.js:1:2", slot(4))
    world.sample(30, C)
    world.sample(50, 0, ip=slot(4))
    path = world.write()
    assert cells(path, "--no-children", "--sort", "function") == [["100.00%", "f app.js:1:2"]]
    assert sorted(row[1] for row in cells(path, "--no-children", "--sort", "tier")) == [
        "interpreted", "optimised"]
    for recording in path, inject(path):
        assert "f app.js:1:2: Ignition, Sparkplug, TurboFan\n" in jitperf(
            "report", "--jit", "-i", recording, cwd=world.folder).stdout


def test_an_injected_recording_needs_the_same_side_file(world: World) -> None:
    world.sample(30, A)
    injected = inject(world.write())
    assert stacks(jitperf_script(inject(injected, output="twice.data"))) == ["a"]
    world.dump.header = world.dump.header[:24] + world.dump.pack("2Q", 2, 0)
    world.side = SideFile(world.dump)
    world.side.interpreter(11, LOOP, 64, in_slot(SP, 0))
    world.side.bytecode(20, "of_another_run", A)
    world.write()
    for _ in "replaced", "missing":
        result = jitperf("script", "-i", injected, cwd=world.folder)
        assert " loop+" in result.stdout
        assert result.stderr.count("warning") == 1 and "missing or was replaced" in result.stderr
        (world.folder / "jit-100.dump").unlink(missing_ok=True)


def break_off(side: SideFile) -> None:
    side.bytecode(40, "c", A)
    side.records[-1] = side.records[-1][:-3]


DAMAGE: List[Tuple[str, Callable[[SideFile], None]]] = [
    ("shorter than its fields", lambda side: side.add(BYTECODE, 40, bytes(12))),
    ("fewer moves", lambda side: side.add(MOVES, 40, side.pack("Q", 2**60))),
    ("wraps around", lambda side: side.bytecode(40, "c", 2**64 - 1, count=2)),
    ("wraps around", lambda side: side.release(40, 2**64 - 1, 2)),
    ("line out of order", lambda side: side.bytecode(40, "c", A, lines=[(16, "f", 1)])),
    ("unknown kind or register", lambda side: side.interpreter(40, LOOP, 64, in_register(32))),
    ("64 bits", lambda side: side.interpreter(40, LOOP, 64, in_register(1), shift=64)),
    ("cut off", break_off),
]


@pytest.mark.parametrize("fault, damage", DAMAGE)
def test_damage_leaves_no_stale_name(world: World, fault: str,
                                     damage: Callable[[SideFile], None]) -> None:
    offset = len(world.side.to_bytes())
    damage(world.side)
    world.sample(30, A)
    world.sample(50, A)
    assert stacks(jitperf_script(world.write())) == ["a", "loop"]
    messages = jitperf("script", cwd=world.folder).stderr
    assert messages.count(fault) == 1
    assert f"jit-100.inlines: the record at offset {offset}" in messages
    finding, = json.loads(jitperf("check", "--json", "jit-100.dump", cwd=world.folder,
                                  status=1).stdout)["findings"]
    assert (finding["rule"], finding["offset"]) == ("interpreter-record", offset)
    assert fault in finding["message"]
    assert fault in jitperf("dump", "jit-100.dump", cwd=world.folder).stdout


def test_other_records_and_further_fields_are_skipped(world: World) -> None:
    world.side.add(77, 21, b"from a later version")
    world.side.add(MOVES, 22, world.side.pack("3Q", 1, A, C) + b"more")
    world.side.add(INLINED_CALLS, 0, bytes(99))
    world.side.records[-1] = world.side.records[-1][:50]  # as a kill leaves it
    world.sample(30, C)
    assert stacks(jitperf_script(world.write())) == ["a"]
    assert "warning" not in jitperf("script", cwd=world.folder).stderr


def test_check_warns_of_times_and_of_a_missing_interpreter(world: World) -> None:
    world.side.engine = 2
    world.side.bytecode(19, "stray", A)
    world.write()
    findings = json.loads(jitperf("check", "--json", "jit-100.dump", cwd=world.folder).stdout)
    assert [finding["rule"] for finding in findings["findings"]] == [
        "interpreter-order", "no-interpreter"]


def test_dump_lists_the_records(scratch: Path) -> None:
    dump = Dump()
    with_every_record(dump).write(scratch)
    assert jitperf("dump", dump.write(scratch), cwd=scratch).stdout.split("\n", 1)[1] == """\
       0 SIDE_FILE name=jit-100.inlines
      24 INTERPRETER time=5 engine=1 address=0x1000 size=64 function=[fp-24] position=[sp+8] \
running_position=r13 position_shift=1
     104 BYTECODE time=6 engine=1 value=0x500 values=32 first_position=0x508 size=16 name=f
           +0x0 a.x:3:0
           +0x4 b.x:9:0
     195 BYTECODE_MOVES time=7 engine=1 moves=2
           from=0x500 to=0x600
           from=0x700 to=0x800
     259 BYTECODE_RELEASE time=8 engine=1 value=0x500 values=32
     299 INTERPRETER time=9 engine=1 address=0x1000 size=64 ends
     379 EVENT time=12 start=10 duration=2 tid=101 address=0x2000 kind=deoptimisation
           name=guard
           function=g
           detail=not an int
"""
