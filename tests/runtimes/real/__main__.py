"""Prints, for real runtimes, the share of the hot function's samples that show the known chain and
the loop's lines, and then what `jitperf record` makes of them and of real tools.
Fails if one misses its target or cannot be had."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterable, List, Optional, Sequence, Tuple

import pytest

from runtimes.harmless.programs import OPTIONAL_RUNTIMES
from runtimes.real import (bundlers, cpython, java_frames, no_flags, other_jits, real_tools,
                           text_maps, unaided, v8_frames, waits)
from runtimes.real.cases import CASES, Case
from runtimes.real.install import Unavailable, find
from runtimes.real.judge import READERS, Verdict, is_recorded, judge_case, record_case
from support.perf import find_perf
from support.tools import ROOT, run, scratch_folder

CHAIN_TARGET, LINES_TARGET, LEAST_SAMPLES = 0.97, 0.90, 100
COLUMNS = "".join(f"{reader:>14}" for reader in READERS)
HEADING = (f"{'':38}{'known chain':>14}{'':28}{'lines of the loop':>20}\n"
           f"{'case':20}{'version':10}{'samples':>8}{COLUMNS}{COLUMNS}")

# From a row's name and an empty folder, to the row's cells and its faults.
Judge = Callable[[str, Path], Tuple[str, List[str]]]
TABLES: List[Tuple[str, Judge, Iterable[str]]] = [
    (unaided.HEADING, unaided.judge_unaided, unaided.UNAIDED),
    (no_flags.HEADING, no_flags.judge_no_flags, no_flags.ROWS),
    (text_maps.HEADING, text_maps.judge_text_map, text_maps.ROWS),
    (other_jits.HEADING, other_jits.judge_other_jit, other_jits.ROWS),
    (cpython.HEADING, cpython.judge_frames, cpython.ROWS),
    (cpython.NAME_HEADING, cpython.judge_names, cpython.NAME_ROWS),
    (waits.HEADING, waits.judge_waits, waits.ROWS),
    (real_tools.HEADING, real_tools.judge_real, real_tools.PROGRAMS),
    (bundlers.HEADING, bundlers.judge_bundler, bundlers.ROWS),
    (java_frames.KNOWN_HEADING, java_frames.judge_known, java_frames.KNOWN_ROWS),
    (java_frames.JAVAC_HEADING, java_frames.judge_javac, java_frames.JAVAC_ROWS),
    (v8_frames.PEER_HEADING, v8_frames.judge_peer, v8_frames.PEER_ROWS),
    (v8_frames.MOVING_HEADING, v8_frames.judge_moving, v8_frames.MOVING_ROWS),
]


def cells(shares: Optional[Sequence[float]]) -> str:
    return "".join(f"{share:14.1%}" for share in shares) if shares else f"{'-':>14}" * len(READERS)


def misses(case: Case, verdict: Verdict) -> List[str]:
    """perf's own inject has no target."""
    if verdict.samples < LEAST_SAMPLES:
        return [f"only {verdict.samples} samples are named {case.chain[0]}"]
    judged = [("chain", verdict.chains, CHAIN_TARGET)]
    if verdict.lines and case.lines_count:
        judged.append(("lines", verdict.lines, LINES_TARGET))
    return [f"{what}, {reader}: {share:.1%} is under {target:.0%}"
            for what, shares, target in judged
            for reader, share in zip(READERS[:2], shares) if share < target]


def run_case(case: Case, folder: Path) -> List[str]:
    """Prints its row, and gives its faults."""
    try:
        if not is_recorded(folder):
            record_case(case, find(case.runtime), folder)
        verdict = judge_case(case, folder)
    except (Unavailable, pytest.skip.Exception) as reason:
        print(f"{case.name:20}UNAVAILABLE", flush=True)
        return [f"unavailable: {reason}"]
    except (AssertionError, OSError, subprocess.TimeoutExpired) as failure:
        print(f"{case.name:20}FAILED", flush=True)
        return [str(failure)]
    faults = misses(case, verdict)
    print(f"{case.name:20}{verdict.version:10}{verdict.samples:8}{cells(verdict.chains)}"
          f"{cells(verdict.lines)}{'  MISSED' if faults else ''}", flush=True)
    return faults


def run_table(heading: str, judge: Judge, names: Sequence[str]) -> List[str]:
    """Prints one of the tables about `jitperf record`, and gives its faults."""
    faults: List[str] = []
    for index, name in enumerate(names):
        try:
            with scratch_folder() as folder:
                row, found = judge(name, folder)
        except (Unavailable, pytest.skip.Exception, AssertionError, OSError,
                subprocess.TimeoutExpired) as failure:
            row, found = "FAILED", [str(failure)]
        print(*[heading] * (index == 0), f"{name:20}{row}", sep="\n", flush=True)
        faults += [f"{name} under jitperf record: {fault}" for fault in found]
    return faults


def run_harmless() -> List[str]:
    """Runs tests/runtimes/harmless, with the runtimes that it would otherwise skip."""
    try:
        for runtime in OPTIONAL_RUNTIMES:
            find(runtime)
    except Unavailable as reason:
        return [f"harmless: unavailable: {reason}"]
    print(flush=True)
    tests = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "tests/runtimes/harmless"],
                           cwd=ROOT)
    return ["harmless: a test failed"] if tests.returncode else []


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-runtimes", description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep recordings here, and reuse those that are")
    parser.add_argument("names", nargs="*", help="cases, or beginnings of their names")
    options = parser.parse_args()
    names = tuple(" ".join(options.names).replace(",", " ").split())
    known = [*(case.name for case in CASES), *(row for _, _, rows in TABLES[1:] for row in rows),
             "harmless"]
    for name in names:
        if not any(each.startswith(name) for each in known):
            parser.error(f"no case is named {name}; there are {', '.join(known)}")
    chosen = [each for each in known if each.startswith(names or "")]
    cases = [case for case in CASES if case.name in chosen]
    if cases:
        print(f"{run(find_perf(), '--version').stdout.strip()}\n{HEADING}", flush=True)
    faults: List[str] = []
    for case in cases:
        with scratch_folder() as scratch:
            folder = (options.keep or scratch).resolve() / case.name
            faults += [f"{case.name}: {fault}" for fault in run_case(case, folder)]
    for heading, judge, rows in TABLES:
        faults += run_table(heading, judge, [name for name in rows if name in chosen])
    if "harmless" in chosen:
        faults += run_harmless()
    print("", *faults or ["Every target is met."], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
