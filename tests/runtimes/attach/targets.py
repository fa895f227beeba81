"""Programs that run before the recorder does, and what must hold of them after it."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Iterator, List, Mapping, Optional

import pytest

from record.runtimes.recorder import Recorder, assert_whole
from support.recorder import first_line, started, wait_for_samples, wait_until
from support.tools import Argument, run

ENDINGS = {"interrupt": signal.SIGINT, "kill": signal.SIGKILL}
TESTS_STARTED = time.time()


@contextlib.contextmanager
def target(*command: Argument, cwd: Path,
           env: Optional[Mapping[str, str]] = None) -> Iterator["subprocess.Popen[str]"]:
    """Gives the process when it has printed "ready". It must still run at the end."""
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    with started("env", *settings, *command, cwd=cwd) as process:
        try:
            assert first_line(process) == "ready"
            yield process
            assert process.poll() in (None, -signal.SIGKILL)
        finally:
            Path(f"/tmp/.java_pid{process.pid}").unlink(missing_ok=True)


def last_words(process: "subprocess.Popen[str]") -> str:
    """Kills it, and gives all that it printed after "ready"."""
    assert process.poll() is None
    os.killpg(process.pid, signal.SIGKILL)
    return "".join(process.communicate())


def isolation(*flags: str) -> List[str]:
    command = ["unshare", "--map-root-user", *flags]
    if run(*command, "true", status=None).returncode:
        pytest.skip("the kernel forbids namespaces")
    return command


def only_child(pid: int) -> int:
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def attach(recorder: Recorder, pid: int, *options: Argument) -> str:
    """Records until there are enough samples, which must be whole, and leaves no trace."""
    for duration in "300ms", "2", "10":
        said = recorder.record("-p", pid, "--duration", duration, *options).stderr
        if len(recorder.in_leaf()) >= 100:
            break
    assert_whole(recorder.in_leaf(), "")
    assert_whole_by_check(recorder)
    return said


def assert_whole_by_check(recorder: Recorder) -> None:
    said = run(recorder.program, "check", recorder.recording, status=None).stdout
    assert float(re.findall(r"stacks whole +([\d.]+)%", said)[0]) >= 98, said


@contextlib.contextmanager
def attached(recorder: Recorder, pid: int, *options: Argument,
             output: str = "perf.data") -> Iterator["subprocess.Popen[str]"]:
    """A recorder that has attached, and goes on."""
    with started(recorder.program, "record", "-p", pid, "-o", output, *options,
                 cwd=recorder.work) as process:
        assert process.stderr and "attached to process" in process.stderr.readline()
        yield process


def end(recorder: Recorder, process: "subprocess.Popen[str]", ending: str,
        output: str = "perf.data") -> None:
    wait_for_samples(recorder.work / output)
    os.killpg(process.pid, ENDINGS[ending])
    process.wait()


def is_leftover(path: Path) -> bool:
    """Whether it is gone, or is from an earlier process that had the same number."""
    try:
        return path.stat().st_ctime < TESTS_STARTED
    except FileNotFoundError:
        return True


def traces(pid: int) -> List[str]:
    """The files of ours that the process has open or mapped, or that lie in its /tmp."""
    held = run("ls", "-l", f"/proc/{pid}/fd", status=None).stdout
    held += Path(f"/proc/{pid}/maps").read_text()
    inner = re.findall(r"NStgid:.*?(\d+)\n", Path(f"/proc/{pid}/status").read_text())[0]
    tmp = Path(f"/proc/{pid}/root/tmp")
    return re.findall(r"/(?:jit|perf)-\d+\.\w+", held) + [
        str(path) for pattern in (f"*-{inner}.*", f"jitperf*/jit-{inner}.*", f".attach_pid{inner}")
        for path in tmp.glob(pattern) if not is_leftover(path)]


def dump_folder(pid: int) -> Path:
    return Path(re.findall(r" (/.*)/jit-\d+\.dump", Path(f"/proc/{pid}/maps").read_text())[0])


def wait_until_clean(pid: int) -> None:
    wait_until(lambda: not traces(pid))
