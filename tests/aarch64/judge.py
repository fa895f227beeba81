"""Reads the guest's recordings on the host. Each judge gives shares that must reach the target."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Callable, Dict, Iterable, List, Sequence

from aarch64.cases import PROGRAMS, Program
from aarch64.record import ARM_ROOT
from record.test_record_stacks import PLACES, burning
from record.waits.known_waits import is_in, is_whole, total, true_times
from support.perf import jitperf
from support.script import Sample, file_of, jitperf_script, parse

Shares = Dict[str, float]
LEAST_SAMPLES = 100
KINDS = ("socket", "pipe", "poll", "select", "epoll", "mutex", "child", "alloca", "pointer")


def stacks(folder: Path, *options: str) -> List[Sample]:
    return jitperf_script(folder / "perf.data", "-f", "--symfs", ARM_ROOT, "--max-stack", 1024,
                          *options, fields="comm,pid,tid,time,period,event,ip,sym,dso")


def view(folder: Path, *arguments: str) -> str:
    return jitperf(*arguments, "-f", "--symfs", ARM_ROOT, cwd=folder).stdout


def share(verdicts: Iterable[object]) -> float:
    listed = list(map(bool, verdicts))
    assert listed, "there are no samples to judge"
    return sum(listed) / len(listed)


def perf_shows_chain(program: Program, ours: Sample, perfs: Sample) -> bool:
    """In place of an interpreted function, perf shows the interpreter. Its stack must go on to the
    start of the thread."""
    compiled = replace(ours, frames=[each for each in ours.frames if each.dso != "[interpreted]"])
    return (program.shows_chain(ours) and program.names(perfs) == program.names(compiled)
            and perfs.frames[-1].symbol == ours.frames[-1].symbol
            and file_of(perfs.frames[-1]) == file_of(ours.frames[-1]))


def judge_chain(program: Program, folder: Path) -> Shares:
    samples = stacks(folder)
    hot = [sample for sample in samples if program.is_hot(sample)]
    assert len(hot) >= LEAST_SAMPLES, f"only {len(hot)} samples are in {program.chain[0]}"
    assert {sample.event for sample in hot} == {"cpu-clock:u"}
    shares = {"chain": share(map(program.shows_chain, hot)), "whole": share(map(is_whole, hot)),
              "all whole": share(map(is_whole, samples))}
    if (folder / "perf.txt").exists():
        perfs = {(each.tid, each.time): each for each in parse((folder / "perf.txt").read_text())}
        shares["chain in perf"] = share(
            perf_shows_chain(program, each, perfs[each.tid, each.time]) for each in hot)
        if program.is_compiled:
            shares["every name in perf"] = share(
                program.shows_chain(perfs[each.tid, each.time]) for each in hot)
        listing = (folder / "annotate.txt").read_text()
        assert re.search(r"\d\.\d+ .*\b(eor|and|madd|mul)\s+[wx]\d", listing), listing[:2000]
    return shares


def judge_waits(folder: Path) -> Shares:
    """Compares with the times that the program measured."""
    truth = true_times((folder / "output.txt").read_text())
    wall, waits = (stacks(folder, "--idle-threads", "--measure", each) for each in ("wall", "wait"))
    tid = next(sample.tid for sample in wall if is_in("serve", sample))
    served = [sample for sample in waits if sample.tid == tid]
    error = max(abs(total(sample for sample in wall if is_in(name, sample)) - time)
                for name, time in truth.items())
    return {"times": 1 - error / sum(truth.values()),
            "whole": total(filter(is_whole, served)) / total(served),
            "all whole": total(filter(is_whole, waits)) / total(waits)}


def judge_kinds(folder: Path) -> Shares:
    """Each thread waits in another system call, some of them in a function without a frame."""
    waits = stacks(folder, "--idle-threads", "--measure", "wait")
    longest = [max((sample for sample in waits if sample.comm == f"on_{kind}"),
                   key=lambda sample: sample.period or 0) for kind in KINDS]
    return {"chain": share(is_in(each.comm, each) and is_in("block", each) for each in longest),
            "whole": share(is_whole(each) for each in longest if each.comm != "on_pointer")}


def judge_stacks(folder: Path) -> Shares:
    """Each kind of stack is unwound, and its copy ends where the stack does."""
    samples = stacks(folder)
    sizes = re.findall(r"ustack: size (\d+)", view(folder, "report", "-D"))
    assert len(sizes) == len(samples)
    size_at = dict(zip((sample.time for sample in samples), map(int, sizes)))

    def is_called_by(sample: Sample, callers: Sequence[str]) -> bool:
        """libc's own functions have no symbols."""
        return all(caller in (symbol, "start_thread")
                   for caller, symbol in zip(callers, sample.symbols[2:] + ["", ""]))

    return {"chain": min(share(is_called_by(each, callers) for each in burning(samples, place))
                         for place, (callers, _) in PLACES.items()),
            "whole": min(share(map(is_whole, burning(samples, place)))
                         for place in PLACES if place not in ("handler", "coroutine")),
            "cut": min(share(size_at[each.time] <= most for each in burning(samples, place))
                       for place, (_, most) in PLACES.items())}


def judge_seccomp(folder: Path) -> Shares:
    assert (folder / "output.txt").read_text().split() == ["True", "False"]
    return {}


OTHERS: Dict[str, Callable[[Path], Shares]] = {
    "kinds": judge_kinds, "stacks": judge_stacks, "waits": judge_waits, "seccomp": judge_seccomp}


def judge(folder: Path) -> Shares:
    """The folder has its case's name."""
    assert (folder / "status").read_text() == "0\n", (folder / "log").read_text()
    program, _, how = folder.name.partition("-")
    return OTHERS[how](folder) if how in OTHERS else judge_chain(PROGRAMS[program], folder)
