"""Compares the views of the host's jitperf with those of the cross-built one, under qemu-user."""

import shlex
from pathlib import Path
from typing import List, Sequence

from aarch64.cases import PROGRAMS
from aarch64.record import ARM_ROOT, CROSS_BUILD
from compare_builds.outputs import first_difference, outputs_of
from support.perf import WORKLOADS, jitperf
from support.tools import BUILD, ROOT, run, scratch_folder

VIEWS = ["report", "report --stdio", "report --jit", "script -F +srcline,+pid --ns",
         "annotate --stdio -l hot_leaf", "check --json", "inject --jit -o injected.data",
         *(f"export --format {name} -o export.out"
           for name in ("html", "svg", "pprof", "firefox", "sqlite"))]


def record_on_host(name: str, folder: Path) -> None:
    """The program of that name, as in the guest."""
    if (folder / "perf.data").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    for file in (BUILD / "examples/minijit", ROOT / "examples/chain.mini",
                 WORKLOADS / "chain.js", WORKLOADS / "chain.py"):
        (folder / file.name).symlink_to(file)
    run("javac", "-d", folder, WORKLOADS / "Chain.java")
    program = PROGRAMS[name]
    jitperf("record", "--", *program.command.replace("/opt", str(folder)).split(), program.count,
            cwd=folder, env={"PATH": "/usr/bin:/usr/local/bin"})


def write_launcher(folder: Path) -> None:
    """The emulated pages have 64 KB, and the emulated program sees the host's files."""
    libraries = f"{ARM_ROOT}/lib/aarch64-linux-gnu:{ARM_ROOT}/usr/lib/aarch64-linux-gnu"
    command = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on,sve=off", "-p", "65536",
               f"{ARM_ROOT}/lib/ld-linux-aarch64.so.1", "--library-path", libraries,
               "--argv0", "jitperf", str(CROSS_BUILD.resolve() / "jitperf")]
    (folder / "jitperf").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / "jitperf").chmod(0o755)


def differences(recording: Path, options: Sequence[str]) -> List[str]:
    found = []
    with scratch_folder() as scratch:
        write_launcher(scratch)
        for view in VIEWS:
            arguments = [*view.split(), "-f", "-i", str(recording), *options]
            here, there = (outputs_of(build, arguments, scratch / "run")
                           for build in (BUILD, scratch))
            assert here["status"] == b"0" or view.startswith("check"), here["stderr"]
            if difference := first_difference(here, there):
                found.append(f"{view}\n{difference}")
    return found
