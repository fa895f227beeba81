"""The JVMs under test: the java on PATH, and the JDKs in $JITPERF_TEST_JDKS, split at colons."""

import os
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import List, Optional, Sequence

import pytest

from runtimes.real.install import installed_program
from support.perf import WORKLOADS, jitperf, private_environment, record
from support.script import Sample
from support.shares import assert_share
from support.tools import BUILD, Argument, Result, run

AGENT = BUILD / "libjitdump-jvmti.so"
HOMES = [Path(java).resolve().parents[1] for java in [shutil.which("java")] if java] + [
    Path(home) for home in os.environ.get("JITPERF_TEST_JDKS", "").split(":") if home]
# The tests that Java 8 can run also take the JDKs that `make test-runtimes` has installed.
ALL_HOMES = list(dict.fromkeys([*HOMES, *(
    java.resolve().parents[1] for java in map(installed_program, ["jdk8", "jdk25"]) if java)]))
# What the names of methods in the workloads ask for.
COMPILE_COMMANDS = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::kept*",
                    "-XX:CompileCommand=exclude,*::interpreted*"]

needs_cfi = pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"),
                               reason="the CFI is for x86-64 and AArch64")


def compile_workloads(folder: Path, *options: str, names: str = "*.java") -> Path:
    if not shutil.which("javac"):
        pytest.skip("no JDK is installed")
    run("javac", "-J-XX:TieredStopAtLevel=1", "--release", "11", "-encoding", "UTF-8", "-d", folder,
        *options, *WORKLOADS.glob(names))
    return folder


def compile_for_java_8(folder: Path, *sources: Path) -> Path:
    if not shutil.which("javac"):
        pytest.skip("no JDK is installed")
    run("javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-d", folder, *sources)
    folder.chmod(0o755)
    return folder


@dataclass(frozen=True)
class Jvm:
    home: Path
    classes: Path

    @property
    def version(self) -> int:
        said = run(self.home / "bin/java", "-version").stderr
        return int(re.findall(r'version "(?:1\.)?(\d+)', said)[0])

    def command(self, *arguments: Argument, agent: Optional[str] = "") -> List[Argument]:
        """`agent` has the agent's options; None leaves the agent out."""
        flags = [] if agent is None else [f"-agentpath:{AGENT}{'=' if agent else ''}{agent}"]
        return [self.home / "bin/java", *flags, "-cp", self.classes, *arguments]

    def run(self, *arguments: Argument, cwd: Path, agent: Optional[str] = "") -> Result:
        return run(*self.command(*arguments, agent=agent), cwd=cwd, env=private_environment(cwd))

    def record(self, *arguments: Argument, cwd: Path, stack: int = 16384,
               frequency: int = 999) -> Path:
        return record(*self.command(*arguments), cwd=cwd, call_graph=f"dwarf,{stack}",
                      frequency=frequency)


def altered_jdk(jvm: Jvm, folder: Path, old: bytes, new: bytes) -> Path:
    """A copy of the JDK in whose JVM some bytes are replaced."""
    home = folder / "jdk"
    shutil.copytree(jvm.home, home, ignore_dangling_symlinks=True, copy_function=os.symlink,
                    ignore=shutil.ignore_patterns("legal", "man", "docs", "jmods", "src.zip"))
    for name in "bin/java", "lib/libjli.so", "lib/server/libjvm.so":
        (home / name).unlink()
        (home / name).write_bytes((jvm.home / name).read_bytes().replace(old, new))
        (home / name).chmod(0o755)
    return home


def checked_dump(folder: Path) -> Path:
    """The folder's one dump, in which `jitperf check` finds nothing amiss."""
    dump, = folder.glob("jit-*.dump")
    said = jitperf("check", dump, cwd=folder).stdout
    assert " 0 errors, 0 warnings" in said, said
    return dump


def listing(dump: Path) -> str:
    return jitperf("dump", dump, cwd=dump.parent).stdout


def names_in(dump: Path) -> List[str]:
    return re.findall(r" CODE_LOAD .*? name=(.*)", listing(dump))


def in_java(samples: Sequence[Sample]) -> List[Sample]:
    """Those in generated code, whether the dump describes it or not."""
    return [sample for sample in samples if not sample.frames or re.search(
        r"/jitted-|^//anon|/perf-\d+\.map|^\[(unknown|interpreted)", sample.frames[0].dso or "")]


def assert_whole(samples: Sequence[Sample], least: int, launcher: str = "libjli.so") -> None:
    """There are that many samples, and 98% end in libc's two frames that start a thread, called
    into the JVM or its launcher. Files are compared, since these may have no symbols."""
    def is_whole(sample: Sample) -> bool:
        files = [Path(frame.dso or "").name for frame in sample.frames if frame.address < 2**64 - 1]
        return files[-3:] in (["libjvm.so", "libc.so.6", "libc.so.6"],
                              [launcher, "libc.so.6", "libc.so.6"])

    broken = [sample.symbols[-3:] for sample in samples if not is_whole(sample)]
    assert len(samples) >= least
    assert_share(0.98, map(is_whole, samples), broken[:10])
