"""What record --off-cpu writes, read without jitperf."""

import os
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

import pytest

from record.waits.known_waits import WAITING, User, is_in, is_whole, timed_stacks
from record.waits.raw_records import PREEMPT, SWITCH, SWITCH_OUT, fields_after, mark_of, tid_of
from support import synth
from support.perf import perf
from support.readback import Contents, text_at
from support.recorder import record_plainly, samples_said, wait_until
from support.tools import BUILD

BEGIN, GO_ON, LOST, END = range(4)
SLEEP, FUTEX, LOCK, POLL, EPOLL, READ_CALL, ACCEPT, CHILD, SIGNAL = 2, 3, 4, 5, 6, 7, 10, 12, 13
NOTHING, SOCKET, PIPE = 0, 1, 4
REASONS = {"on_socket": (READ_CALL, SOCKET), "on_pipe": (READ_CALL, PIPE),
           "on_poll": (POLL, SOCKET), "on_select": (SLEEP, NOTHING), "on_epoll": (EPOLL, NOTHING),
           "on_mutex": (FUTEX, NOTHING), "on_child": (CHILD, NOTHING),
           "on_alloca": (LOCK, NOTHING), "on_pointer": (SIGNAL, NOTHING),
           "on_coroutine": (ACCEPT, SOCKET)}
SECRET = "a-value-of-the-environment"


@dataclass
class Stack:
    tid: int
    reason: Tuple[int, int]
    kernel_frames: int


def checked_stacks(contents: Contents) -> Iterator[Stack]:
    """Checks that each thread goes out and in by turns, and has at most one stack in each wait."""
    states: Dict[int, str] = {}
    counts: "Counter[int]" = Counter()
    assert not contents.late_records()
    for record in sorted(contents.records, key=lambda record: record.time or 0):
        if mark_of(record) == LOST:
            states.clear()
            counts.clear()
        elif record.kind == SWITCH:
            before, is_out = states.get(tid_of(record)), record.misc & SWITCH_OUT
            # A first state may be from /proc, which does not tell running from preempted, nor
            # blocked from about to block.
            assert counts[tid_of(record)] < 2 or (before == "in") == bool(is_out)
            counts[tid_of(record)] += 1
            states[tid_of(record)] = ("in" if not is_out else
                                      "preempted" if record.misc & PREEMPT else "blocked")
        elif fields := fields_after(b"WAIT", record):
            assert states[tid_of(record)] == "blocked"
            states[tid_of(record)] = "has stack"
            yield Stack(tid_of(record), (fields[0], fields[1]),
                        struct.unpack_from("I", fields, 12)[0])


def names_of(contents: Contents) -> Dict[int, str]:
    return {tid_of(record): text_at(record.data, 16)
            for record in contents.records if record.kind == synth.COMM}


def marks_of(contents: Contents) -> List[int]:
    marks = (mark_of(record) for record in contents.records)
    return [mark for mark in marks if mark is not None and mark != GO_ON]


def are_all_blocked(pid: int) -> bool:
    """Two equal readings rule out a passing wait, as for a page or a lock."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    files = [task / name for task in tasks for name in ("syscall", "schedstat")]
    first, second = ([file.read_text() for file in files] for _ in range(2))
    return first == second and not any(text.startswith(("running", "-1")) for text in first)


@pytest.mark.parametrize("is_ordinary", [False, True])
def test_threads_that_were_blocked_before_the_attach(scratch: Path, is_ordinary: bool) -> None:
    user = User(scratch, is_ordinary)
    with user.ready(["env", f"SECRET={SECRET}", user.copy(WAITING), "kinds"]) as program:
        wait_until(lambda: are_all_blocked(program.pid))
        user.attach(program, [b"WAIT" + bytes(reason) for reason in REASONS.values()])
    contents = Contents(user.recording)
    names, stacks = names_of(contents), list(checked_stacks(contents))
    assert {(name, reason) for name, reason in REASONS.items()} <= {
        (names[stack.tid], stack.reason) for stack in stacks}
    assert marks_of(contents) == [BEGIN, END]
    sees_kernel = not is_ordinary and not os.geteuid()
    # A thread may wait again as it is killed, so only its first wait is judged.
    on_pipe = next(stack for stack in stacks if names[stack.tid] == "on_pipe")
    assert (on_pipe.kernel_frames > 2) == sees_kernel
    assert SECRET.encode() not in user.recording.read_bytes()
    # These functions count from the frame pointer, which the recording lacks.
    waits = timed_stacks(user.recording, "wait")
    whole = {(sample.comm, *pair) for sample in waits if is_whole(sample)
             for pair in zip(sample.symbols, sample.symbols[1:])}
    assert {(name, name, "block") for name in REASONS
            if name not in ("on_pointer", "on_coroutine")} <= whole
    assert any(is_in("in_coroutine", sample) for sample in waits)
    assert ("on_alloca", "make_room", "on_alloca") in whole
    assert not any(is_in("has_returned", sample) for sample in waits)
    # Its caller can only be guessed.
    guessed = next(sample for sample in waits if is_in("on_pointer", sample))
    assert guessed.has_gap and is_in("block", guessed) and not is_in("in_compute", guessed)
    assert guessed.symbols[guessed.symbols.index("on_pointer") + 1] == "block"


def test_lost_switches_are_marked_and_states_are_found_again(scratch: Path) -> None:
    result = record_plainly("--off-cpu", "-z", "0", "-F", "99", "-m", "256K", "sh", "-c", f"""
        sleep 60 >/dev/null 2>&1 & kill -STOP $PPID
        until grep -q stopped /proc/$PPID/status; do :; done
        {BUILD}/tests/switching pairs 4000
        kill -CONT $PPID; echo $!; sleep 0.3""", cwd=scratch)
    sleeper = int(result.stdout.split()[-1])
    os.kill(sleeper, 9)
    assert "the kernel dropped switches" in result.stderr
    contents = Contents(scratch / "perf.data")
    assert LOST in marks_of(contents)
    assert list(checked_stacks(contents))
    after_loss = contents.records[[*map(mark_of, contents.records)].index(LOST):]
    assert any(fields_after(b"WAIT", record) and tid_of(record) == sleeper for record in after_loss)


@pytest.mark.parametrize("options", [[], ["-e", "cpu-clock,page-faults", "--sample-cpu", "-g",
                                          "--switch-events"]])
def test_perf_sees_the_switches_and_only_the_usual_samples(scratch: Path,
                                                           options: List[str]) -> None:
    result = record_plainly("--off-cpu", *options, WAITING, "request", 2, cwd=scratch)
    lines = perf("script", "--show-switch-events", "-G", "-F", "comm,event",
                 cwd=scratch).stdout.splitlines()
    switches = [line.split()[2] for line in lines if line.split()[:2] == ["request",
                                                                          "PERF_RECORD_SWITCH"]]
    assert len(switches) >= 8 and all(one != two for one, two in zip(switches, switches[1:]))
    assert sum("PERF_RECORD_SWITCH" not in line for line in lines) == samples_said(result.stderr)
