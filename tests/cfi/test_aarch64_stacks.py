"""Made-up samples in AArch64 code that has no CFI, before and after inject."""

from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

import pytest

from support import synth
from support.dumps import Dump
from support.perf import inject
from support.readback import Contents
from support.script import jitperf_script
from support.side_files import SideFile
from support.synth import AARCH64, Event, Recording
from support.tools import run
from support.views import our_stacks, recording_of, slot, stacks

SP, LR, FP = 0x7f_0000_0000, 30, 29
PERF_RECORD_SAMPLE = 9
HANDLER = "BytecodeHandler:Add"
# A bar marks the address that the samples use: where they fall, or where a call returns.
CODE = {
    "leaf": "sub sp, sp, 16; | add sp, sp, 16; ret",
    "prologue": "stp x29, x30, [sp, -16]!; | mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret",
    "called": "str x30, [sp, -16]!; blr x0; mov x0, 1; | ldr x30, [sp], 16; ret",
    "unlinked": "sub sp, sp, 32; stp x29, x30, [sp, 16]; blr x0; | ldp x29, x30, [sp, 16];"
                "add sp, sp, 32; ret",
    "framed": "stp x29, x30, [sp, -32]!; mov x29, sp; sub sp, sp, x1; blr x0; | mov sp, x29;"
              "ldp x29, x30, [sp], 32; ret",
    "pops": "str x30, [sp, -16]!; blr x0; | ldr x30, [sp], 16; add sp, sp, 32; ret",
    "pool": "str x30, [sp, -16]!; blr x0; | cbz x0, 1f; ldr x30, [sp], 16; ret; 1: blr x1;"
            "ldr xzr, .+16; blr xzr; .quad 0xffff02345678",
    HANDLER: "add x19, x19, 2; cbz x0, 1f; | ldr x17, [x21, x3]; 1: br x17",
    "block": "add x19, x19, 2; cbz x0, 1f; | ldr x17, [x21, x3]; 1: br x17",
    "straight": "add x19, x19, 2; | ldr x17, [x21, x3]; br x17",
    "in_x19": "mov x19, x30; blr x0; | ret x19",
    "in_x20": "mov x20, x30; blr x0; | ret x20",
    "hot": "str x30, [sp, -32]!; cbz x0, .+0x1000-4; blr x0; | cbz x0, .+0x1000-12;"
           "ldr x30, [sp], 32; ret",
    "cold": "mov x0, 1; blr x1; | b .-0x1000+8",
    "threaded": "add x27, x27, 32; cbz x0, 1f; blr x1; | 1: br x17",
    "zeroed": ".zero 16; | .zero 16",
    "uncalled": "str x30, [sp, -16]!; mov x0, 1; mov x1, 1; | ldr x30, [sp], 16; ret",
    "root": "stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; | ldp x29, x30, [sp], 16; ret",
}
PLACES = {name: slot(number + 1) for number, name in enumerate(CODE)}
AT = {name: PLACES[name] + (16 if name == "zeroed" else 4 * code.split("|")[0].count(";"))
      for name, code in CODE.items()}
ROOT, DECOY, UNDUMPED = AT["root"], AT["called"], slot(50) + 0x38


@pytest.fixture(scope="module")
def code(tmp_path_factory: pytest.TempPathFactory) -> Dict[str, bytes]:
    folder, size = tmp_path_factory.mktemp("aarch64"), 64
    (folder / "code.s").write_text("".join(f"{text.replace('|', '')}\n.balign {size}, 0\n"
                                           for text in CODE.values()))
    run("aarch64-linux-gnu-as", "-o", "code.o", "code.s", cwd=folder)
    run("aarch64-linux-gnu-objcopy", "-O", "binary", "code.o", "code", cwd=folder)
    data = (folder / "code").read_bytes()
    return {name: data[size * number:][:size] for number, name in enumerate(CODE)}


def begin(folder: Path, code: Dict[str, bytes], sample_type: int = synth.DWARF) -> Recording:
    dump = Dump(AARCH64)
    side = SideFile(dump)
    indexes = {name: dump.load(5, name, PLACES[name], code=data) for name, data in code.items()}
    side.kind(indexes["cold"], part_of=indexes["hot"])
    recording = recording_of(dump, folder, [Event(sample_type=sample_type)])
    side.write(folder)
    return recording


def shown(name: str) -> str:
    """A part has its function's name."""
    return name.replace("cold", "hot")


def sample(recording: Recording, ip: int, words: Sequence[int], link: int = DECOY,
           fp: int = 0) -> None:
    recording.sample(10 + len(recording.records), ip, registers={AARCH64.sp: SP, LR: link, FP: fp},
                     stack=AARCH64.words(*words, *[0] * 8))


# The sampled function, the link register, the frame pointer, the stack, and the callers. Where a
# wrong rule would look, there is another address that follows a call.
CASES: List[Tuple[str, int, int, List[int], str]] = [
    ("leaf", AT["unlinked"], 0, [DECOY] * 4 + [SP + 48, ROOT], "unlinked root"),
    ("prologue", ROOT, SP + 16, [SP + 16, ROOT], "root"),
    ("called", DECOY, SP + 16, [ROOT, DECOY], "root"),
    ("framed", DECOY, SP + 16, [DECOY, DECOY, SP + 64, AT["pops"], DECOY, DECOY, ROOT, DECOY],
     "pops root"),
    ("pool", DECOY, SP + 16, [ROOT, DECOY], "root"),
    (HANDLER, AT["framed"], SP, [SP + 32, ROOT], "framed root"),
    # Other threaded code does not restore x30 after a call.
    ("block", AT["threaded"], SP, [SP + 32, ROOT], "root"),
    ("straight", AT["threaded"], SP, [SP + 32, ROOT], "root"),
    ("cold", AT["hot"], SP + 32, [ROOT, DECOY, DECOY, DECOY], "root"),
    ("leaf", AT["cold"], SP + 48, [DECOY, DECOY, ROOT, DECOY, DECOY, DECOY], "hot root"),
    ("threaded", AT["threaded"], SP, [SP + 32, ROOT], "root"),
    ("leaf", AT["zeroed"], SP + 16, [0, 0, SP + 32, ROOT], "zeroed root"),
]


def test_stacks_are_the_same_before_and_after_inject(scratch: Path, code: Dict[str, bytes]) -> None:
    recording = begin(scratch, code)
    for name, link, fp, words, _ in CASES:
        sample(recording, AT[name], words, link, fp)
    assert our_stacks(recording.write(scratch / "perf.data")) == [
        f"{shown(case[0])} {case[-1]}" for case in CASES]


def test_an_address_that_follows_no_call_is_no_caller(scratch: Path,
                                                      code: Dict[str, bytes]) -> None:
    recording = begin(scratch, code)
    sample(recording, AT["leaf"], [], link=AT["uncalled"])
    assert our_stacks(recording.write(scratch / "perf.data")) == ["leaf"]


def test_a_spare_register_gives_one_caller(scratch: Path, code: Dict[str, bytes]) -> None:
    """In the second sample each of two functions seems to be the other's caller."""
    recording = begin(scratch, code)
    for time, x20 in (10, ROOT), (11, AT["in_x19"]):
        recording.sample(time, AT["leaf"], stack=AARCH64.words(*[0] * 8), registers={
            AARCH64.sp: SP, LR: AT["in_x19"], FP: SP + 16, 19: AT["in_x20"], 20: x20})
    whole, circular = our_stacks(recording.write(scratch / "perf.data"))
    assert (whole, circular) == ("leaf in_x19 in_x20 root", "leaf in_x19 in_x20 in_x19")


def test_a_saved_frame_pointer_is_no_frame_record(scratch: Path, code: Dict[str, bytes]) -> None:
    """Behind `zeroed` the stack pointer is not known, and x29 is still an outer function's."""
    recording = begin(scratch, code)
    sample(recording, AT["zeroed"], [SP + 48, AT["unlinked"], 0, 0, SP + 48, AT["framed"], 0, ROOT],
           link=AT["zeroed"], fp=SP)
    found, = jitperf_script(recording.write(scratch / "perf.data"))
    assert stacks([found]) == ["zeroed unlinked root"] and found.has_gap


@pytest.mark.parametrize("bits", [39, 42, 48, 52])
def test_authentication_codes_begin_where_addresses_end(scratch: Path, code: Dict[str, bytes],
                                                        bits: int) -> None:
    top = (1 << bits) - 0x10_0000
    dump = Dump(AARCH64)
    for number, name in enumerate(["leaf", "called", "root"]):
        dump.load(5, name, top + 0x100 * number, code=code[name])
    recording = recording_of(dump, scratch, [Event(sample_type=synth.DWARF)])
    recording.mmap(4, top, 0x1000, "//anon", offset=top, prot=7)
    signature = (1 << 55) - (1 << bits)
    sample(recording, top + 4, [0, 0, top + 0x20c | signature], link=top + 0x108 | signature)
    assert our_stacks(recording.write(scratch / "perf.data")) == ["leaf called root"]


def test_inject_strips_the_codes_of_native_return_addresses(scratch: Path,
                                                            code: Dict[str, bytes]) -> None:
    """perf does not. Words that point to no code stay as they are."""
    library, signature = 0xffff_0000_0000, 0x5a << 48
    recording = begin(scratch, code)
    recording.mmap(4, library, 0x1000, "/missing.so")
    sample(recording, library, [library + 8 | signature, library - 8 | signature],
           link=library + 16 | signature)
    injected = Contents(inject(recording.write(scratch / "perf.data")))
    data, = (record.data for record in injected.records if record.kind == PERF_RECORD_SAMPLE)
    assert AARCH64.words(library + 8, library - 8 | signature) in data
    assert AARCH64.words(library + 16, SP) in data


@pytest.mark.parametrize("ip, link, words, fp, blocks", [
    (AT["leaf"], UNDUMPED, [0, 0, SP + 32, ROOT], SP + 16, 1),
    (AT["called"], DECOY, [UNDUMPED, 0, SP + 32, ROOT], SP + 16, 1),
    (AT["framed"], DECOY, [SP + 32, UNDUMPED, 0, 0, SP + 48, ROOT], SP, 1),
    (UNDUMPED, UNDUMPED, [SP + 16, ROOT], SP, 1),
    (AT["called"], DECOY, [ROOT, 0, 0, 0, SP + 48, UNDUMPED, 0, ROOT], SP + 16, 0),
], ids=["in the link register", "saved alone", "in a record", "sampled", "stale"])
def test_undumped_code_gets_the_frame_pointers_rule(scratch: Path, code: Dict[str, bytes], ip: int,
                                                    link: int, words: List[int], fp: int,
                                                    blocks: int) -> None:
    recording = begin(scratch, code)
    sample(recording, ip, words, link, fp)
    assert our_stacks(recording.write(scratch / "perf.data"))[0].endswith(" root")
    assert len(list(scratch.glob("jitted-undumped-*"))) == blocks


@pytest.mark.parametrize("name, link, expected", [
    ("leaf", AT["framed"], "leaf framed root"),
    ("leaf", AT["framed"] | 0x5a << 48, "leaf framed root"),
    ("leaf", AT["unlinked"], "leaf unlinked [gap] root"),
    ("leaf", None, "leaf [gap] root"),
    ("prologue", AT["framed"], "prologue framed root"),
    ("called", AT["called"] - 4, "called [gap] root"),
    ("framed", DECOY, "framed root"),
    ("hot", AT["framed"], "hot framed root"),
    ("hot", AT["cold"], "hot [gap] root"),
    ("cold", AT["hot"], "hot [gap] root"),
])
def test_the_link_register_completes_the_kernels_chain(scratch: Path, code: Dict[str, bytes],
                                                       name: str, link: Optional[int],
                                                       expected: str) -> None:
    recording = begin(scratch, code, Event().sample_type | (synth.REGS_USER if link else 0))
    recording.sample(10, AT[name], chain=[AT[name], ROOT], registers={LR: link or 0})
    found, = jitperf_script(recording.write(scratch / "perf.data"))
    assert stacks([found]) == [expected.replace(" [gap]", "")]
    assert found.has_gap == ("[gap]" in expected)
