"""An AArch64 stack that was recorded with only sp and pc, as a blocked thread's is."""

from dataclasses import replace
from pathlib import Path
from typing import List

from support.perf import jitperf
from support.synth import AARCH64, DWARF, Event, Recording
from support.tools import run

BASE, SP = 0xffff_8000_0000, 0xffff_f000_0000
ARCH = replace(AARCH64, register_mask=1 << AARCH64.sp | 1 << AARCH64.pc)
# The leaf, the function that called its caller, a stale word below the record, and the stack.
CASES = [
    ("leaf", "directly", None, "leaf local directly start"),
    ("exported_leaf", "by_stub", None, "exported_leaf exported by_stub start"),
    ("leaf", "by_jump", None, "leaf local by_jump start"),
    ("exported_leaf", "by_stub", "directly", "exported_leaf exported by_stub start"),
    ("leaf", "by_jump", "directly", "leaf local by_jump start"),
    ("leaf", "by_pointer", None, "leaf [gap] by_pointer start"),
    ("leaf", "by_pointer", "directly", "leaf [gap] by_pointer start"),
    # The frame of `small` would fit too, so either word may be the stale one.
    ("leaf", "directly", "of_small", "leaf [gap] directly start"),
]


def test_the_caller_of_a_leaf_is_found_without_the_link_register(scratch: Path) -> None:
    library = scratch / "leaves.so"
    run("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-Wl,--eh-frame-hdr", "-o", library,
        Path(__file__).with_name("leaves.s"))
    listed = (line.split() for line in run("aarch64-linux-gnu-nm", library).stdout.splitlines())
    at = {name: BASE + int(address, 16) for address, _, name in listed}
    recording = Recording(ARCH, [Event(sample_type=DWARF)])
    recording.comm(1, "waiter")
    recording.mmap(2, BASE, 0x10000, library)
    for time, (leaf, outer, stale, _) in enumerate(CASES, 10):
        recording.sample(time, at[leaf] + 4, registers={ARCH.sp: SP}, stack=ARCH.words(
            0, at[f"{stale}_returns"] if stale else 0, SP + 48, at[f"{outer}_returns"],
            0, 0, 0, at["start_returns"], 0, 0))
    # `mixed` calls the leaf too, but now it has called the leaf's caller through a pointer.
    recording.sample(99, at["leaf"] + 4, registers={ARCH.sp: SP}, stack=ARCH.words(
        0, 0, SP + 48, at["mixed_returns"], 0, 0, SP + 80, at["of_mixed_returns"],
        0, 0, 0, at["start_returns"], 0, 0))
    text = jitperf("script", "-i", recording.write(scratch / "perf.data"), "-F",
                   "comm,tid,time,event,ip,sym", cwd=scratch).stdout
    stacks: List[str] = [" ".join(line.split()[1] for line in sample.splitlines()[1:])
                         for sample in text.strip().split("\n\n")]
    assert stacks == [stack for *_, stack in CASES] + ["leaf [gap] mixed of_mixed start"]
