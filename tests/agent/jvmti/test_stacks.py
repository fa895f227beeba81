"""Whole Java stacks without frame pointers, in jitperf and in stock perf after inject."""

from pathlib import Path
from typing import Iterator, List

import pytest

from agent.jvmti.jdks import COMPILE_COMMANDS, Jvm, assert_whole, checked_dump, in_java, needs_cfi
from support.perf import inject
from support.script import Frame, Sample, jitperf_script, perf_script
from support.tools import scratch_folder

pytestmark = needs_cfi

# Each thread of Frames, and parts of names that its stacks must have for the test to mean much.
SHAPES = {
    "prologues": ["Frames.keptTiny(int)"],
    "interfaces": ["itable stub", "vtable stub"],
    "recursion": ["Frames.fibonacci(int)"],
    "exceptions": ["Frames.keptThrower(int)"],
    "mixed": ["I2C/C2I adapters", "Frames.keptStep("],
    "natives": ["[native]"],
    "intrinsics": ["arraycopy"],
    "handles": ["Frames.keptCaller(int)"],
    "osr": [" OSR]"],
}
Views = List[List[Sample]]


def both_views(recording: Path) -> Views:
    return [jitperf_script(recording, "--max-stack", 1024),
            perf_script(inject(recording), "--max-stack", 1024)]


@pytest.fixture(name="shapes", scope="module")
def record_shapes(jvm: Jvm) -> Iterator[Views]:
    with scratch_folder() as folder:
        # With -Xbatch, what gets compiled does not depend on how busy the machine is.
        # Exceptions spend most of their time in the JVM's own code, so they get two threads.
        recording = jvm.record(*COMPILE_COMMANDS, "-Xbatch", "Frames", 500, *SHAPES, "exceptions",
                               cwd=folder)
        yield both_views(recording)


@pytest.mark.parametrize("shape", SHAPES)
def test_shape(shapes: Views, shape: str) -> None:
    for view in shapes:
        samples = [sample for sample in view if sample.comm == shape]
        assert_whole(in_java(samples), 20)
        for part in SHAPES[shape]:
            assert any(part in symbol for sample in samples for symbol in sample.symbols), part


def in_libjvm(frame: Frame) -> bool:
    return (frame.dso or "").endswith("/libjvm.so")


def test_the_jvms_own_code_unwinds_through_java(jvm: Jvm, scratch: Path) -> None:
    """With a larger copy of the stack, since resolving one call takes the JVM most of 16 KB."""
    shapes = ["exceptions", "natives", "handles"]
    recording = jvm.record(*COMPILE_COMMANDS, "Frames", 400, *shapes, cwd=scratch, stack=65528,
                           frequency=499)
    ours, perfs = ([sample for sample in view if sample.comm in shapes and sample.frames and
                    in_libjvm(sample.frames[0])] for view in both_views(recording))
    assert_whole(ours, 100)
    # At a native function's ret, perf loses rbp and stops before it reaches any Java code.
    assert_whole([sample for sample in perfs if not all(map(in_libjvm, sample.frames))], 100)


def test_prologues_and_epilogues_skip_no_caller(shapes: Views) -> None:
    for view in shapes:
        callers = [sample.symbols[1] for sample in view
                   if sample.comm == "prologues" and sample.leaf.startswith("Frames.keptTiny")]
        assert len(callers) >= 30
        assert all(name.startswith(("Frames.keptCaller", "Interpreter")) for name in callers)


def test_interpreted_and_compiled_frames_alternate(shapes: Views) -> None:
    for view in shapes:
        stacks = ["".join("C" if "keptStep" in name else
                          "I" if name == "Interpreter" or "interpretedStep" in name else "."
                          for name in sample.symbols) for sample in view if sample.comm == "mixed"]
        assert any("ICICICIC" in stack for stack in stacks)
        assert not any("CC" in stack for stack in stacks)


@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=3", "-XX:+PreserveFramePointer"])
def test_other_modes(jvm: Jvm, scratch: Path, flag: str) -> None:
    recording = jvm.record(*COMPILE_COMMANDS, flag, "Frames", 80, *SHAPES, cwd=scratch)
    for view in both_views(recording):
        assert_whole(in_java(view), 200)


def test_javac(jvm: Jvm, scratch: Path) -> None:
    recording = jvm.record("Compile", 20, 1, cwd=scratch, stack=65528, frequency=299)
    checked_dump(scratch)
    for view in both_views(recording):
        assert_whole(in_java(view), 100)


def test_virtual_threads_unwind_to_their_carriers(jvm: Jvm, scratch: Path) -> None:
    if jvm.version < 21:
        pytest.skip("this JVM has no virtual threads")
    for view in both_views(jvm.record("Virtual", cwd=scratch)):
        assert_whole([sample for sample in in_java(view) if "ForkJoin" in sample.comm], 100)
