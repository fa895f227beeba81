"""Runs programs with a /tmp and a network of their own, so that every file they write is seen."""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import stat
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, List, Mapping, Optional, Set

import pytest

from runtimes.real.install import RUNTIMES
from support.tools import BUILD, ROOT, SANITIZER_OPTIONS, Argument

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
LIBC = ctypes.CDLL(None, use_errno=True)
TMP = Path("/tmp")


def check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_namespaces(mounts: Mapping[Path, Path]) -> None:
    """`mounts` gives, for each mount point, the folder that appears there."""
    uid, gid = os.geteuid(), os.getegid()
    check(LIBC.unshare(CLONE_NEWNS | CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)))
    if uid:
        for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), (
                "gid_map", f"{gid} {gid} 1"):
            Path("/proc/self", name).write_text(text)
    check(LIBC.mount(None, b"/", None, MS_REC | MS_PRIVATE, None))
    for point, source in mounts.items():
        check(LIBC.mount(bytes(source), bytes(point), None, MS_BIND | MS_REC, None))
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))


def describe(path: Path, with_content: bool) -> str:
    status = path.lstat()
    content = ""
    if with_content and stat.S_ISREG(status.st_mode):
        content = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    elif with_content and stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)
    return f"{stat.filemode(status.st_mode)} {status.st_uid} {content}"


@dataclass
class Sandbox:
    """Under `top`: the working folder, HOME, TMPDIR, and the folder that programs see as /tmp."""
    top: Path
    env: Mapping[str, str] = field(default_factory=dict)
    borrowed: Mapping[str, Path] = field(default_factory=dict)  # by name in the working folder

    def __post_init__(self) -> None:
        self.folders = [self.top / name for name in ("work", "home", "tmpdir", "tmp")]
        self.work, self.home, self.tmpdir, self.tmp = self.folders
        self.top.chmod(0o755)
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            folder.chmod(0o1777)
        self.mounts = {self.work / name: source for name, source in self.borrowed.items()}
        # What the tests need from the real /tmp stays in sight.
        for path in ROOT, BUILD, RUNTIMES, self.top:
            if TMP in path.parents and path.exists():
                self.mounts[self.tmp / path.parts[2]] = TMP / path.parts[2]
        for point, source in self.mounts.items():
            assert source.is_dir(), f"{source} is missing; run make test-programs"
            point.mkdir(parents=True)
        self.mounts[TMP] = self.tmp

    def start(self, *command: Argument) -> "subprocess.Popen[bytes]":
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.tmpdir),
               "LC_ALL": "C", **SANITIZER_OPTIONS, **self.env}
        try:
            return subprocess.Popen([str(word) for word in command], cwd=self.work, env=env,
                                    preexec_fn=lambda: enter_namespaces(self.mounts),
                                    start_new_session=True, stdin=subprocess.DEVNULL,
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except subprocess.SubprocessError:
            pytest.skip("the kernel forbids namespaces")

    def run(self, *command: Argument, timeout: int = 120) -> "subprocess.CompletedProcess[str]":
        with self.start(*command) as process:
            try:
                output = [data.decode(errors="backslashreplace")
                          for data in process.communicate(timeout=timeout)]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def paths(self) -> Iterator[Path]:
        for folder in self.folders:
            yield from folder.rglob("*")

    def files(self, varying: Optional[str] = None, ignored: Optional[str] = None) -> List[str]:
        """A line for each file. If a path matches `varying`, its content and the numbers in its
        name are left out. If it matches `ignored`, it has no line."""
        lines = []
        for path in self.paths():
            name = str(path.relative_to(self.top))
            if ignored and re.search(ignored, name):
                continue
            varies = varying and re.search(varying, name)
            if varies:
                name = re.sub(r"[0-9a-f]*\d[0-9a-f]*", "N", name)
            lines.append(f"{name} {describe(path, with_content=not varies)}")
        return sorted(lines)


def beside(pid: int) -> List[Argument]:
    """The start of a command that runs in the sandbox of that process."""
    as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
    return ["nsenter", "--target", pid, *as_user, "--mount", "--net", "--wd"]


def held_by(pid: int) -> Set[str]:
    """The files that a process has open, the dumps that it maps, and the ports that listen."""
    process = Path(f"/proc/{pid}")
    targets = set()
    for descriptor in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.add(os.readlink(descriptor))
    return {*(f"descriptor of {target}" for target in targets
              if not re.match(r"/proc/|/sys/|/dev/null|[^/]", target)),
            *(f"mapping of {path}"
              for path in re.findall(r"/.*\.dump\b", (process / "maps").read_text())),
            *(f"port {line.split()[1]}" for table in process.glob("net/tcp*")
              for line in table.read_text().splitlines() if line.split()[3] == "0A")}
