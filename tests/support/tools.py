"""Where things are, and how a test runs a program."""

import contextlib
import functools
import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, Mapping, Optional, Tuple, Union

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
SANITIZED = bool(os.environ.get("SANITIZE"))
# A sanitized program takes several times longer to start, so a test that starts it for each of a
# long series of inputs takes only every so many. The fuzz targets give the same code far more.
STRIDE = 5 if SANITIZED else 1

Argument = Union[str, int, float, Path]
Result = subprocess.CompletedProcess[str]

# The sanitizers' own status must differ from the 1 that stands for bad input.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def run(*command: Argument, cwd: Optional[Path] = None, env: Optional[Mapping[str, str]] = None,
        status: Optional[int] = 0, timeout: int = 300) -> Result:
    """Runs a command, adding `env` to the environment. Checks its status unless that is None."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words, cwd=cwd, env={**os.environ, **SANITIZER_OPTIONS, **(env or {})}, timeout=timeout,
        stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="backslashreplace")
    assert status in (None, result.returncode), (
        f"{' '.join(words)}: status {result.returncode}\n"
        f"{result.stdout[-2000:]}\n{result.stderr[-4000:]}")
    return result


@functools.lru_cache(maxsize=None)
def without_randomisation() -> Tuple[str, ...]:
    """A prefix for a command under ThreadSanitizer, whose older runtimes cannot cope with the
    address randomisation of newer kernels. Empty where a container forbids it."""
    prefix = "setarch", platform.machine(), "-R"
    return prefix if run(*prefix, "true", status=None).returncode == 0 else ()


def shared(name: str) -> Path:
    """A path among the public test files, which are kept outside the project."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder on tmpfs if there is room and a dump's marker can be mapped executable there."""
    fits = False
    if os.access("/dev/shm", os.W_OK):
        space = os.statvfs("/dev/shm")
        fits = space.f_bavail * space.f_frsize > 1 << 30 and not space.f_flag & os.ST_NOEXEC
    with tempfile.TemporaryDirectory(prefix="jitperf-", dir="/dev/shm" if fits else None) as name:
        yield Path(name).resolve()
