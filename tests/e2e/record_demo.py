"""Replaces the recording in examples/demo with one that tells nothing about this machine.

Of perf's records it keeps the name of the process, the dump's marker and the samples. Without
their mappings no native file is sought, so every machine shows the same frames.
"""

import platform
import shutil
import tempfile
from pathlib import Path

from support import synth
from support.perf import record
from support.readback import Contents, Record
from support.tools import BUILD, ROOT

DEMO = ROOT / "examples/demo"
FREQUENCY, MILLISECONDS = 199, 500
STACK_BYTES = 256  # the JIT's frames, and far short of the environment


def is_kept(candidate: Record) -> bool:
    return candidate.kind in (synth.COMM, synth.SAMPLE) or candidate.path.endswith(".dump")


def main() -> None:
    arch, = (arch for arch in (synth.X86_64, synth.AARCH64) if arch.name == platform.machine())
    with tempfile.TemporaryDirectory(prefix="demo-", dir="/tmp") as name:
        folder = Path(name)
        shutil.copy(BUILD / "examples/minijit", folder)
        shutil.copy(DEMO / "demo.mini", folder)
        contents = Contents(record(
            "env", "-i", "./minijit", "demo.mini", MILLISECONDS, cwd=folder, frequency=FREQUENCY,
            call_graph=f"dwarf,{STACK_BYTES}"))
        for old in DEMO.glob("jit-*.dump"):
            old.unlink()
        for dump in folder.glob("jit-*.dump"):
            shutil.copyfile(dump, DEMO / dump.name)
    recording = synth.Recording(arch, [synth.Event("cpu-clock:u", contents.sample_types[0])])
    recording.records = [kept.data for kept in contents.records if is_kept(kept)]
    recording.write(DEMO / "demo.data")


if __name__ == "__main__":
    main()
