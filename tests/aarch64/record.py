"""Boots the guest, and records cases there as an ordinary user."""

import os
import shutil
from pathlib import Path
from typing import Sequence

from aarch64.cases import SCRIPTS
from support.perf import WORKLOADS
from support.tools import ROOT, run

CROSS_BUILD = Path(os.environ.get("AARCH64_BUILD", ROOT / "build/aarch64/build"))
ARM_ROOT = Path(os.environ.get("AARCH64_DIR", ROOT / "build/aarch64")).resolve() / "root"
WAITS = ROOT / "tests/record/waits"
BUILT = ("jitperf", "libjitperf-setup*.so", "libjitdump-jvmti.so", "jitdump-v8.*",
         "examples/minijit", "examples/minijit-unsigned", "tests/waiting", "tests/stacks")

# Everything runs from the guest's own folders, so that no recording has a path of the host's.
IN_GUEST = """
cp -r opt /opt
chmod -R a+rX /opt
echo 2 >/proc/sys/kernel/perf_event_paranoid
for name in {names}; do
    mkdir -m 777 /tmp/$name
    cp $name/script /tmp/$name
    (cd /tmp/$name && PATH=/opt:$PATH setpriv --reuid 1000 --regid 1000 --clear-groups \\
        timeout 600 sh -ef script >log 2>&1; echo $? >status)
    cp -r /tmp/$name .
done
"""


def gather_programs(folder: Path) -> None:
    folder.mkdir()
    for file in (*(file for pattern in BUILT for file in CROSS_BUILD.glob(pattern)),
                 ROOT / "examples/chain.mini", WORKLOADS / "chain.js", WORKLOADS / "chain.py",
                 WAITS / "waiting.js", WAITS / "waiting.py", ROOT / "tests/aarch64/filtered.py"):
        shutil.copy(file, folder, follow_symlinks=False)
    # Its DWARF has the host's paths.
    run("aarch64-linux-gnu-strip", "--strip-debug", folder / "minijit")
    run("javac", "--release", 11, "-d", folder, WORKLOADS / "Chain.java", WAITS / "Waiting.java")


def record_missing(pages: str, names: Sequence[str], folder: Path) -> None:
    """Each case gets a subfolder, with its recording, log and exit status."""
    names = [name for name in names if not (folder / name / "status").exists()]
    if not names:
        return
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "script").write_text(SCRIPTS[name])
    if pages == "64k":
        run(ROOT / "tests/aarch64/build-kernel", ARM_ROOT.parent, timeout=7200)
    shutil.rmtree(folder / "opt", ignore_errors=True)
    gather_programs(folder / "opt")
    run(ROOT / "tests/aarch64/guest", "-p", pages, "-t", 3600,
        IN_GUEST.format(names=" ".join(names)), cwd=folder,
        env={"AARCH64_DIR": str(ARM_ROOT.parent)}, timeout=7200)
    shutil.rmtree(folder / "opt")
