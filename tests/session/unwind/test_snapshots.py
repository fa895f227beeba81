"""Unwinds real code of both architectures, from samples that the program took of itself."""

from dataclasses import replace
from pathlib import Path
from typing import List, Sequence

import pytest

from session.unwind.programs import (FRAME_POINTERS, HOST, NO_CFI, NO_FRAME_POINTERS, false_stacks,
                                     is_true, outline, recording_of_snapshots, take_snapshots)
from support.script import Sample, jitperf_script

ARCHES = sorted({HOST, "aarch64"})
# Only x86-64 lets a program step itself.
FINEST = {"x86_64": "step", "aarch64": "timer"}
BUILDS = {
    "no frame pointers": NO_FRAME_POINTERS,
    "frame pointers": FRAME_POINTERS,
    "debug_frame": [*NO_FRAME_POINTERS, *NO_CFI, "-g"],
}
SIGNED_BUILDS = {
    "key a": ["-mbranch-protection=standard", *NO_FRAME_POINTERS],
    "key b": ["-mbranch-protection=pac-ret+leaf+b-key", *FRAME_POINTERS],
}


def unwound(folder: Path, arch: str, flags: Sequence[str], mode: str) -> List[Sample]:
    take_snapshots(folder, arch, flags, mode)
    return jitperf_script(recording_of_snapshots(folder, arch))


def in_handler(samples: Sequence[Sample]) -> List[Sample]:
    found = [sample for sample in samples if "handler" in sample.symbols]
    assert found, "no sample fell in the signal handler"
    return found


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("arch", ARCHES)
def test_every_stack_is_the_true_one(scratch: Path, arch: str, build: str) -> None:
    samples = unwound(scratch, arch, BUILDS[build], FINEST[arch])
    assert {"spin", "recurse", "call_library"} <= {sample.leaf for sample in samples}
    assert false_stacks(samples) == []


@pytest.mark.parametrize("build", SIGNED_BUILDS)
def test_signed_return_addresses(scratch: Path, build: str) -> None:
    assert false_stacks(unwound(scratch, "aarch64", SIGNED_BUILDS[build], "timer")) == []


@pytest.mark.parametrize("arch", ARCHES)
def test_stack_goes_through_a_signal_handler(scratch: Path, arch: str) -> None:
    assert false_stacks(in_handler(unwound(scratch, arch, NO_FRAME_POINTERS, "timer"))) == []


@pytest.mark.parametrize("arch", ARCHES)
def test_stack_ends_where_a_signal_switched_stacks(scratch: Path, arch: str) -> None:
    for sample in in_handler(unwound(scratch, arch, NO_FRAME_POINTERS, "altstack")):
        assert outline(sample) in ("* handler ", "* handler spin ")
        # The trampoline and the interrupted function are both known from the copy.
        assert len(sample.frames) - sample.symbols.index("handler") > 2


@pytest.mark.parametrize("arch", ARCHES)
def test_frame_pointers_carry_code_without_cfi(scratch: Path, arch: str) -> None:
    """Only the functions that move the stack pointer before their frame record are left out."""
    flags = ["-O0", *FRAME_POINTERS, "-mno-omit-leaf-frame-pointer", *NO_CFI]
    samples = unwound(scratch, arch, flags, FINEST[arch])
    assert false_stacks([sample for sample in samples if sample.leaf != "realigned"]) == []


@pytest.mark.skipif(HOST != "x86_64", reason="only x86-64 lets a program step itself")
@pytest.mark.parametrize("flags", [[], ["-Os", "-fstack-clash-protection"]])
def test_derived_rules_carry_code_with_neither(scratch: Path, flags: List[str]) -> None:
    samples = unwound(scratch, HOST, [*NO_FRAME_POINTERS, *NO_CFI, *flags], "step")
    assert {"spin", "recurse", "realigned", "with_alloca"} <= {sample.leaf for sample in samples}
    assert false_stacks(samples) == []


def test_derived_rules_carry_signed_aarch64_code(scratch: Path) -> None:
    samples = unwound(scratch, "aarch64", [*SIGNED_BUILDS["key a"], *NO_CFI], "timer")
    assert {"spin", "recurse", "call_library"} <= {sample.leaf for sample in samples}
    assert false_stacks(samples) == []


@pytest.mark.parametrize("arch", ARCHES)
def test_small_copy_gives_the_inner_part_of_the_stack(scratch: Path, arch: str) -> None:
    whole = unwound(scratch, arch, NO_FRAME_POINTERS, FINEST[arch])
    totals = []
    for size in (0, 12, 64, 256):
        cut = jitperf_script(recording_of_snapshots(scratch, arch, size))
        assert len(cut) == len(whole)
        for short, long in zip(cut, whole):
            # Newer qemu has its trampoline in a vDSO that the recording lacks. Without the signal
            # frame, that address is shown as any return address is, one byte lower.
            if arch == "aarch64" and short.symbols[-2:] == ["handler", "[unknown]"]:
                last = short.frames[-1]
                short.frames[-1] = replace(last, address=last.address + last.address % 2)
            assert short.frames and short.frames == long.frames[:len(short.frames)]
            assert not long.truncated
            # qemu's signal trampoline is not mapped, so only a whole signal frame shows it.
            if "main" in long.symbols[len(short.frames):] and short.symbols[-1] != "handler":
                assert short.truncated
            if short.symbols[-1] in ("_start", "__libc_start_main"):
                assert not short.truncated
        totals.append(sum(len(sample.frames) for sample in cut))
    assert totals[0] < totals[2] < totals[3] < sum(len(sample.frames) for sample in whole)


def test_libunwind_agrees_at_each_instruction_unless_it_is_wrong(scratch: Path) -> None:
    """It believes GCC's stale rule for the last two instructions of a realigned function."""
    ours = unwound(scratch, HOST, FRAME_POINTERS, FINEST[HOST])
    theirs = jitperf_script(scratch / "snapshots.data", "--unwinder", "libunwind")
    differing = [(a, b) for a, b in zip(ours, theirs) if a.frames != b.frames]
    assert len(theirs) == len(ours) and len(differing) < len(ours) / 100
    assert all(is_true(a) and not is_true(b) for a, b in differing), differing
