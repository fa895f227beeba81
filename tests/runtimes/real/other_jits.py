"""Deno, Bun, PostgreSQL, QEMU and Numba with no flag. Each runs alone and under `jitperf record`,
and nothing may differ."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Dict, List, Tuple

from runtimes.harmless.compare import Comparison, Program, two_levels_down
from runtimes.harmless.programs import AS_NOBODY
from runtimes.real.install import find
from support.perf import WORKLOADS
from support.script import Sample, file_of, jitperf_script
from support.tools import Argument, run

TARGET, LINES_TARGET, LEAST_SAMPLES = 0.95, 0.9, 100
HEADING = f"\n{'other JITs':20}{'samples':>8}{'named':>14}{'those whole':>14}{'loop lines':>14}"
UNPRIVILEGED = AS_NOBODY if os.geteuid() == 0 else []
QUIET = {"DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1", "NO_COLOR": "1"}
# Prints what a program can see of set-up, and what its child can.
LOOKS = """
import {execSync} from "node:child_process";
import process from "node:process";
console.log(process.env.DENO_V8_FLAGS, process.env.JSC_useJITDump, process.execArgv,
            Object.keys(process.env).sort().join(),
            `${execSync("env | sort; ls -A /proc/self/fd .")}`);
await import("./chain.ts");
process.exit(3);
"""
SERVER = """
"$1"/initdb -N -A trust -U me data >/dev/null
"$1"/pg_ctl -s -w -D data -l data/log -o "-c listen_addresses= -k $PWD" start
"$1"/psql -h "$PWD" -U me -Atq postgres <<END
set jit_above_cost = 0;
select sum((a * 3 + b) % 7 + a * b % 11 + (a - b) * (a + b) % 13 + (a * a + b * b) % 19)
    from generate_series(1, 2000::int8) a, generate_series(1, 4000::int8) b;
show jit_profiling_support;
END
"$1"/pg_ctl -s -w -D data stop
rm -r data
"""


@dataclass(frozen=True)
class Row:
    prepare: Callable[[Path], Program]  # may build in the folder
    hot: str = "hot_leaf"
    caller: str = ""  # a frame that each whole stack has
    loop: range = range(0)  # the lines of the loop in chain.ts, if they have a target


def javascript(runtime: str, *arguments: Argument, **env: str) -> Program:
    return Program([find(runtime), "run", *arguments], r"\d\n", env={**QUIET, **env},
                   files={"chain.ts": (WORKLOADS / "chain.ts").read_text(), "looks.mjs": LOOKS},
                   ignored=r"home/\.(cache|bun)/.")


def looking(runtime: str, *arguments: Argument, **env: str) -> Program:
    return two_levels_down(replace(javascript(runtime, *arguments, "looks.mjs", **env), status=3))


def unwritable(runtime: str) -> Program:
    """The command runs in the root folder."""
    program = javascript(runtime)
    return replace(program, command=[*UNPRIVILEGED, "sh", "-c", 'cd / && "$@" "$OLDPWD/chain.ts"',
                                     "sh", *program.command])


def on_full_disk(program: Program) -> Program:
    """The recorder's folder fills up after the hot function has run. Bun aborts if it sees that."""
    text = """
    await import("./chain.ts");
    try { require("fs").writeFileSync(`${process.env.TMPDIR}/fill`, Buffer.alloc(9e6)) } catch {}
    for (let k = 0; k < 200; k++) new Function(`for (let i = 0; i < 1e5; i++); return ${k}`)();"""
    return replace(program, command=[*program.command[:-1], "fills.js"],
                   files={**program.files, "fills.js": text},
                   prefix=["unshare", "-m", "sh", "-c",
                           'mount -t tmpfs -o size=8m none "$TMPDIR" && "$@"', "sh"])


def on_terminal(program: Program) -> Program:
    """Deno asks for a missing permission only there, and would wait for the answer."""
    return replace(program, timeout=60, command=[
        "python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:], stdin_read=lambda _: b'')",
        *program.command], prints=r"\d\r?\n")


def postgresql(_: Path) -> Program:
    programs = run(find("pg_config"), "--bindir").stdout.strip()
    return Program([*UNPRIVILEGED, "sh", "server.sh", programs], r"\d\noff\n",
                   files={"server.sh": SERVER})


def qemu(runtime: str, folder: Path) -> Program:
    guest = folder / "chain"
    run("aarch64-linux-gnu-gcc", "-O1", "-static", WORKLOADS / "chain.c", "-o", guest)
    return Program([find(runtime), guest], "")


def numba(*arguments: Argument) -> Program:
    return Program([find("numba"), "-B", *arguments], r"\d\n")


NUMBA = WORKLOADS / "chain_numba.py"
FORKS = f"import os, runpy, numba; os.wait() if os.fork() else runpy.run_path('{NUMBA}')"
LOOP = range(12, 16)
ROWS: Dict[str, Row] = {
    "deno": Row(lambda _: javascript("deno", "chain.ts"), caller="main", loop=LOOP),
    "deno-script": Row(lambda _: looking("deno", "-A"), caller="main", loop=LOOP),
    "deno-own-flags": Row(lambda _: looking("deno", "-A", "--v8-flags=--expose-gc",
                                            DENO_V8_FLAGS="--max-old-space-size=500")),
    "deno-unwritable": Row(lambda _: unwritable("deno"), loop=LOOP),
    "deno-terminal": Row(lambda _: on_terminal(javascript("deno", "chain.ts"))),
    "bun": Row(lambda _: javascript("bun", "chain.ts")),
    "bun-script": Row(lambda _: looking("bun", BUN_JSC_useConcurrentJIT="0")),
    "bun-unwritable": Row(lambda _: unwritable("bun")),
    "bun-full-disk": Row(lambda _: on_full_disk(javascript("bun", "chain.ts"))),
    "postgresql": Row(postgresql, r"^(evalexpr|deform)_\d", "PostgresMain"),
    "qemu-debian": Row(lambda folder: qemu("qemu-aarch64", folder)),
    "qemu-newest": Row(lambda folder: qemu("qemu", folder)),
    "numba": Row(lambda _: numba(NUMBA), caller="py::main"),
    "numba-fork": Row(lambda _: numba("-c", FORKS), caller="py::main"),
}


def is_nameless_code(sample: Sample) -> bool:
    return sample.leaf == "[unknown]" and bool(re.search(r"\.map$|anon", file_of(sample.frames[0])))


def share_on_loop(row: Row, recording: Path) -> float:
    lines = [sample.frames[0].srcline or "" for sample in jitperf_script(
        recording, "-G", fields="comm,pid,tid,time,event,ip,sym,dso,srcline")
        if re.search(row.hot, sample.leaf)]
    wanted = {f"chain.ts:{line}" for line in row.loop}
    return sum(Path(line).name in wanted for line in lines) / max(len(lines), 1)


def judge_other_jit(name: str, folder: Path) -> Tuple[str, List[str]]:
    """Gives its row and its faults. All generated code without a name counts as the hot
    function's."""
    row = ROWS[name]
    comparison = Comparison(row.prepare(folder), folder)
    faults = comparison.differences()
    samples = jitperf_script(comparison.recording, "--max-stack", 1024)
    hot = [sample for sample in samples
           if re.search(row.hot, sample.leaf) and file_of(sample.frames[0]).startswith("jitted-")]
    if len(hot) < LEAST_SAMPLES:
        return f"{len(hot):8}", [*faults, f"only {len(hot)} samples are named {row.hot}"]
    whole = sum(not sample.truncated and not sample.has_gap
                and any(row.caller in symbol for symbol in sample.symbols) for sample in hot)
    shares = [("named", len(hot) / (len(hot) + sum(map(is_nameless_code, samples))), TARGET),
              ("whole", whole / len(hot), TARGET)]
    if row.loop:
        shares.append(("lines", share_on_loop(row, comparison.recording), LINES_TARGET))
    faults += [f"{what}: {share:.1%} is under {target:.0%}"
               for what, share, target in shares if share < target]
    return f"{len(hot):8}" + "".join(f"{share:14.1%}" for _, share, _ in shares), faults
