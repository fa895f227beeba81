"""An archive stands in for a recording and for every file that its views read."""

import os
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path
from typing import Callable, Dict, Iterator, List, Optional, Tuple

import pytest

from session.image.asking import address_of, build_id, positions
from support import forms
from support.perf import JITPERF, jitperf, record
from support.script import jitperf_script, perf_script
from support.synth import KERNEL, PID, Recording
from support.tools import Argument, Result, run
from support.views import recording_of, slot, spaced_functions, stacks

LIBRARY, KERNEL_TEXT = 0x5000_0000, 0xFFFF_FFFF_8100_0000
SOURCE = "static int NAME(int n) { return n * 3; }\nint shown(int n) { return NAME(n); }\n"
FIELDS = "comm,pid,tid,time,event,ip,sym,srcline"


def library(folder: Path, name: str, function: str, *flags: str) -> Tuple[Path, int]:
    """Only its debug file names the function, whose position is given too."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "a.c").write_text(SOURCE.replace("NAME", function))
    run("cc", "-g", "-shared", "-fPIC", "-nostdlib", *flags, "a.c", "-o", name, cwd=folder)
    path = folder / name
    position, = positions(path, [address_of(path, function)])
    run("objcopy", "--only-keep-debug", name, f"{name}.dbg", cwd=folder)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={name}.dbg", name, cwd=folder)
    return path, position


def small_recording(folder: Path) -> Recording:
    recording = recording_of(spaced_functions("leaf", "caller"), folder)
    recording.sample(20, slot(1), chain=[slot(1), slot(2) + 8])
    return recording


def view(archive: Path, *command: Argument, status: int = 0) -> Result:
    """Also checks that no temporary file is left."""
    temporary = archive.parent / "tmp"
    temporary.mkdir(exist_ok=True)
    result = jitperf(*command or ["script"], "-i", archive.name, cwd=archive.parent, status=status,
                     env={"TMPDIR": str(temporary)})
    assert not list(temporary.iterdir())
    return result


@pytest.fixture(name="packed", scope="module")
def fixture_packed(module_scratch: Path) -> Tuple[Path, str]:
    """The archive of files that are gone, and what script said while they were there."""
    home = module_scratch / "first machine"
    binaries = [library(home / ("long" * 20) / ("name" * 20), "lib 'one'.so", "hidden"),
                library(home, "no-id.so", "without_id", "-Wl,--build-id=none")]
    unused, _ = library(home, "unused.so", "unused")
    recording = small_recording(home)
    for index, (path, position) in enumerate(binaries):
        start = LIBRARY + (index << 20)
        recording.mmap(30, start, 0x10000, path)
        recording.sample(40 + index, start + position, chain=[start + position, slot(1) + 8])
    recording.mmap(50, LIBRARY * 2, 0x10000, unused)
    (home / f"perf-{PID}.map").write_text(f"{slot(9):x} 40 from the text map\n")
    recording.sample(60, slot(9), chain=[slot(9)])
    (home / "symbols").write_text(f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 64:x} T in_kernel\n"
                                  f"{KERNEL_TEXT + 4096:x} T _etext\n")
    recording.mmap(70, KERNEL_TEXT, 1 << 20, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, pid=-1,
                   mode=KERNEL)
    recording.sample(80, KERNEL_TEXT + 70, mode=KERNEL)
    recording.write(home / "perf.data")
    before = jitperf("script", "-F", FIELDS, "--kallsyms", "symbols", cwd=home).stdout
    said = jitperf("archive", "--kallsyms", "symbols", cwd=home).stderr
    assert "1 dump, 1 text map, 2 binaries, 2 debug files and the kernel's symbols" in said
    assert "3 binaries" in jitperf("archive", "-a", "-o", "all.tar", cwd=home).stderr
    archive = Path(shutil.move(home / "perf.data.tar.zst", module_scratch / "renamed"))
    shutil.rmtree(home)
    return archive, before


def test_script_prints_the_same_without_the_originals(packed: Tuple[Path, str]) -> None:
    archive, before = packed
    for name in "leaf", "caller", "hidden", "without_id", "a.c:1", "from the text map", "in_kernel":
        assert name in before
    after = view(archive, "script", "-F", FIELDS)
    assert (after.stdout, after.stderr) == (before, "")
    assert archive.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", ["report --stdio", "export --format folded -o -"])
def test_views_open_it(packed: Tuple[Path, str], command: str) -> None:
    result = view(packed[0], *command.split())
    assert "hidden" in result.stdout and "caller" in result.stdout
    assert "warning" not in result.stderr


@pytest.mark.parametrize("command", ["report", "check"])
def test_titles_name_the_archive_and_not_its_temporary_copy(packed: Tuple[Path, str],
                                                            command: str) -> None:
    result = view(packed[0], command)
    assert result.stdout.startswith("renamed: 5 samples")
    assert "renamed/" not in result.stdout + result.stderr


def test_inject_leaves_dsos_that_outlast_it(packed: Tuple[Path, str]) -> None:
    archive = packed[0]
    view(archive, "inject", "--jit", "-o", "injected.data")
    assert stacks(perf_script(archive.parent / "injected.data"))[0] == "leaf caller"
    assert "from the text map" in stacks(jitperf_script(archive.parent / "injected.data"))


def test_check_opens_it(packed: Tuple[Path, str]) -> None:
    said = jitperf("check", packed[0], cwd=packed[0].parent)
    assert "5 samples" in said.stdout and "missing" not in said.stdout + said.stderr


@pytest.mark.parametrize("form", ["gnu", "posix", "ustar"])
def test_tar_unpacks_and_repacks_it(packed: Tuple[Path, str], scratch: Path, form: str) -> None:
    archive, before = packed
    (scratch / "files").mkdir()
    assert not run("tar", "xf", archive, "-C", scratch / "files").stderr
    assert jitperf("script", "-F", FIELDS, "--symfs", "root", "--kallsyms", "kallsyms",
                   cwd=scratch / "files").stdout == before
    run("tar", "cf", scratch / "again.tar", f"--format={form}", "-C", scratch / "files", ".",
        status=None)
    again = view(scratch / "again.tar", "script", "-F", FIELDS).stdout
    assert again == before if form != "ustar" else "from the text map" in again


FORMS: Dict[str, Callable[[Recording, Path], object]] = {
    "pipe": lambda recording, path: path.write_bytes(forms.pipe_form(recording)),
    "zstd": lambda recording, path: forms.compressed(recording).write(path),
    "directory": lambda recording, path: forms.write_directory(
        recording, path, [[], recording.records[:-1], recording.records[-1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_packed(scratch: Path, form: str) -> None:
    home = scratch / "home"
    home.mkdir()
    FORMS[form](small_recording(home), home / "in")
    jitperf("archive", "in", "-o", "../first.tar", cwd=home)
    shutil.rmtree(home)
    jitperf("archive", "first.tar", cwd=scratch)
    assert stacks(jitperf_script(scratch / "first.tar.tar.zst")) == ["leaf caller"]


def test_two_builds_of_one_path_are_kept_apart(scratch: Path) -> None:
    home, recording = scratch / "home", Recording()
    for pid in 1, 2:
        path, position = library(home, "lib.so", f"version{pid}")
        identity = build_id(path)
        cached = home / ".debug/.build-id" / identity[:2] / identity[2:]
        cached.mkdir(parents=True)
        shutil.copy(path, cached / "elf")
        shutil.move(home / "lib.so.dbg", cached / "debug")
        recording.mmap(pid, LIBRARY, 0x10000, path, pid=pid, build_id=bytes.fromhex(identity))
        recording.sample(10 + pid, LIBRARY + position, pid=pid, chain=[LIBRARY + position])
    recording.write(home / "perf.data")
    assert "2 binaries" in jitperf("archive", "-o", "../both.tar", cwd=home).stderr
    shutil.rmtree(home)
    assert stacks(jitperf_script(scratch / "both.tar")) == ["version1", "version2"]


def test_a_recording_by_perf_unwinds_through_the_vdso_of_another_kernel(scratch: Path) -> None:
    home = scratch / "home"
    home.mkdir()
    (home / "a.c").write_text(
        "#include <time.h>\nint main(void) { struct timespec t;\n"
        "for (int i = 0; i < 2000000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &t); }")
    run("cc", "-O1", "a.c", cwd=home)
    recording = record("./a.out", cwd=home, frequency=4999, options=["-B"])
    release = os.uname().release.encode()
    before = jitperf("script", "-F", "ip,sym,dso", cwd=home).stdout
    assert "[vdso]" in before and " main " in before
    jitperf("archive", recording, "-o", "../a.tar", cwd=home)
    shutil.rmtree(home)
    archive = scratch / "a.tar"
    archive.write_bytes(archive.read_bytes().replace(release, b"x" * len(release), 1))
    after = view(archive, "script", "-F", "ip,sym,dso")
    assert (after.stdout, after.stderr) == (before, "")


def test_bad_requests_lose_nothing(scratch: Path) -> None:
    recording = small_recording(scratch)
    data = recording.write(scratch / "perf.data").read_bytes()
    said = jitperf("archive", "-o", "perf.data", cwd=scratch, status=1).stderr
    assert "that is the recording" in said
    assert (scratch / "perf.data").read_bytes() == data
    assert "/dev/full" in jitperf("archive", "-o", "/dev/full", cwd=scratch, status=1).stderr
    (scratch / "piped").write_bytes(forms.pipe_form(recording))
    piped = run("sh", "-c", 'cat piped | "$0" archive', JITPERF, cwd=scratch, status=1)
    assert "save it in a file" in piped.stderr
    (scratch / f"jit-{PID}.dump").unlink()
    said = jitperf("archive", cwd=scratch).stderr
    assert "the dump is missing" in said and "0 dumps" in said


def member(name: str, kind: bytes = tarfile.REGTYPE, link: str = "",
           size: Optional[int] = None, data: bytes = b"", form: int = tarfile.GNU_FORMAT) -> bytes:
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size = kind, link, len(data) if size is None else size
    return info.tobuf(form) + data + bytes(-len(data) % 512)


def hostile_members(outside: Path) -> Iterator[Tuple[bytes, str]]:
    for name in f"{outside}/x", "../../../outside/x", "a/../../../../outside/x", "a/" * 2000:
        for form in tarfile.GNU_FORMAT, tarfile.PAX_FORMAT:
            yield member(name, form=form), "too long or leads outside"
    for kind in tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE:
        yield member("root", kind, str(outside)) + member("root/x"), "neither a plain file nor"
    yield member("twice") * 2, "File exists"
    yield member("file") + member("file/below"), "Not a directory"
    yield member("huge", size=1 << 50), "times its size"
    yield member("long", tarfile.GNUTYPE_LONGNAME, size=1 << 40), "header is damaged"
    yield member("pax", tarfile.XHDTYPE, data=b"99 path=x\n"), "header is damaged"
    yield member("long", tarfile.GNUTYPE_LONGNAME, data=b"x") * 9, "header is damaged"
    yield member("other"), "holds no perf.data"


def test_hostile_members_are_refused(scratch: Path) -> None:
    outside = scratch / "outside"
    outside.mkdir()
    for members, message in hostile_members(outside):
        (scratch / "bad").write_bytes(forms.zstd(members + bytes(1024)))
        said = view(scratch / "bad", status=1).stderr
        assert said.startswith("jitperf: bad: ") and message in said
        assert not list(outside.iterdir())


@pytest.mark.parametrize("name", ["a.tar", "a.tar.zst"])
def test_damage_is_reported_and_the_rest_is_read(scratch: Path, name: str) -> None:
    small_recording(scratch).write(scratch / "perf.data")
    jitperf("archive", "-o", name, cwd=scratch)
    data = (scratch / name).read_bytes()
    statuses: List[int] = []
    for cut in *range(300, len(data) - 1024, 300), len(data) - (3 if "zst" in name else 1000):
        (scratch / "cut").write_bytes(data[:cut])
        result = jitperf("script", "-i", "cut", cwd=scratch, status=None)
        assert "cut: offset" in result.stderr and "cut off" in result.stderr
        statuses.append(result.returncode)
    assert statuses == sorted(statuses, reverse=True) and statuses[-1] == 0 and max(statuses) <= 1
    flipped = len(data) - 2 if "zst" in name else 2
    (scratch / "cut").write_bytes(data[:flipped] + bytes([data[flipped] ^ 1]) + data[flipped + 1:])
    assert "damaged" in jitperf("script", "-i", "cut", cwd=scratch, status=None).stderr


def test_a_killed_view_leaves_nothing(scratch: Path) -> None:
    recording = small_recording(scratch)
    for moment in range(30, 5000):
        recording.sample(moment, slot(1), chain=[slot(1)])
    recording.write(scratch / "perf.data")
    jitperf("archive", cwd=scratch)
    temporary = scratch / "tmp"
    temporary.mkdir()
    with subprocess.Popen([JITPERF, "script", "-i", "perf.data.tar.zst"], cwd=scratch,
                          stdout=subprocess.PIPE,
                          env={"TMPDIR": str(temporary)}) as process:
        assert process.stdout and process.stdout.read(1) and list(temporary.iterdir())
        process.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while list(temporary.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("name", ["jit-100.dump", "jit-100.inlines", "perf-100.map"])
def test_a_link_beside_a_recording_packs_no_other_file(scratch: Path, name: str) -> None:
    recording = recording_of(spaced_functions("f"), scratch)
    recording.sample(20, slot(1))
    recording.sample(20, slot(2))
    recording.write(scratch / "perf.data")
    (scratch / "private").write_text("swordfish\n")
    (scratch / name).unlink(missing_ok=True)
    (scratch / name).symlink_to("private")
    jitperf("archive", "-o", "packed.tar", cwd=scratch)
    assert b"swordfish" not in (scratch / "packed.tar").read_bytes()
