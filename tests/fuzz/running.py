"""Starts a libFuzzer target."""

import os
import subprocess
from pathlib import Path

from fuzz import seeds
from support.tools import BUILD, scratch_folder

LIMITS = ["-max_len=16384", "-timeout=20", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]
# With as many branches as the larger targets have, that schedule takes more time than they do.
SCHEDULE = "-entropic=0"


def fuzz(target: str, folder: Path, *flags: str) -> int:
    """Gives the status. The folder gets the seeds, the corpus, the log and any input that fails."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    # libFuzzer would take a folder's files in an order that differs between file systems.
    (folder / "order").write_text(",".join(map(str, seeds.write(target, folder / "seeds"))))
    with scratch_folder() as scratch, open(folder / "log", "wb") as log:
        return subprocess.run(
            [str(BUILD / "fuzz" / target), *LIMITS, SCHEDULE, "-print_final_stats=1",
             f"-artifact_prefix={folder}/", f"-seed_inputs=@{folder}/order", *flags,
             str(folder / "corpus")],
            env={**os.environ, "TMPDIR": str(scratch), "UBSAN_OPTIONS": "print_stacktrace=1"},
            stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode
