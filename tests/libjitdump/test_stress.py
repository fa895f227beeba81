"""16 threads in two copies of the library, with forks and kills."""

import os
import platform
import random
import signal
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import List

from libjitdump.strict_dump import Dump, validate
from libjitdump.toolchain import AARCH64_BUILD, AARCH64_RUN, DUMP_HERE
from support.tools import BUILD, run

THREADS = 16
CHILD = THREADS  # the thread number in the names that forked children write


def stress(build: Path, count: int) -> List[str]:
    return [str(build / "tests/libjitdump/stress"), str(build / "libjitdump.so"), str(count)]


def count_by_thread(dump: Dump) -> "Counter[int]":
    """Also checks that no function is missing, and each has its own code, lines and calls."""
    counts: "Counter[int]" = Counter()
    for function in dump.functions.values():
        thread, number = map(int, function.name.split("-"))
        assert number == counts[thread]
        counts[thread] += 1
        size = len(function.code)
        assert function.code == (function.name.encode() * size)[:size]
        assert function.lines[0][1:] == (number + 1, function.name)
        assert [call.name for call in function.calls] == [function.name] * (number % 4 == 0)
    return counts


def check_folder(folder: Path, killed: bool) -> List[Dump]:
    """Validates every dump of a run, and returns them with the parent's first."""
    returned = struct.unpack(f"{THREADS}I", (folder / "returned").read_bytes())
    dumps = [validate(path, killed) for path in folder.glob("jit-*.dump")]
    dumps.sort(key=lambda dump: set(count_by_thread(dump)) <= {CHILD})
    written = count_by_thread(dumps[0])
    assert CHILD not in written
    for thread, count in enumerate(returned):
        assert count <= written[thread] <= count + killed
    for child in dumps[1:]:
        assert killed or count_by_thread(child) == {CHILD: 10}
    return dumps


def check_whole_run(folder: Path, count: int, *command: str) -> Dump:
    assert run(*command, cwd=folder, env=DUMP_HERE).stderr == ""
    parent, *children = check_folder(folder, killed=False)
    assert len(parent.functions) == THREADS * count and parent.closed
    assert len({function.tid for function in parent.functions.values()}) == THREADS
    assert len(children) == 4 * count // 100
    return parent


def test_threads_forks_and_two_copies_share_one_dump(scratch: Path) -> None:
    check_whole_run(scratch, 500, *stress(BUILD, 500))


def test_thread_sanitizer_finds_nothing(scratch: Path) -> None:
    # Older runtimes cannot cope with the address randomisation of newer kernels.
    fixed = ["setarch", platform.machine(), "-R"]
    prefix = fixed if run(*fixed, "true", status=None).returncode == 0 else []
    check_whole_run(scratch, 200, *prefix, *stress(BUILD / "tsan", 200))


def test_the_same_on_aarch64(scratch: Path) -> None:
    assert check_whole_run(scratch, 100, *AARCH64_RUN, *stress(AARCH64_BUILD, 100)).machine == 183


def test_a_call_that_returned_survives_a_kill(scratch: Path) -> None:
    moments = random.Random(1)
    functions = 0
    for attempt in range(20):
        folder = scratch / str(attempt)
        folder.mkdir()
        with subprocess.Popen(stress(BUILD, 0), cwd=folder, env={**os.environ, **DUMP_HERE},
                              stderr=subprocess.PIPE, start_new_session=True) as process:
            while process.poll() is None and not any(folder.glob("jit-*.dump")):
                time.sleep(0.0005)
            time.sleep(moments.uniform(0, 0.03))
            os.killpg(process.pid, signal.SIGKILL)
            # The pipe ends when the last forked child is gone too.
            assert process.communicate()[1] == b"" and process.returncode == -signal.SIGKILL
        functions += len(check_folder(folder, killed=True)[0].functions)
    assert functions > 100
