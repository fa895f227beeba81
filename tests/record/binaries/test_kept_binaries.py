"""A recording keeps the names of native code, whatever becomes of the files."""

import os
import re
import shutil
from pathlib import Path
from typing import List

import pytest
from record.binaries.programs import (CONTAINER, LARGE, LIBRARY, NO_ID, UNPRIVILEGED, USER_ONLY,
                                      assert_named, build, moved_alone, need_namespaces, samples_in)

from support.machines import jitperf_on
from support.perf import JITPERF, jitperf, private_environment
from support.recorder import (first_line, need_sampling, record_plainly, recording, started,
                              wait_until)
from support.script import jitperf_script, perf_script
from support.tools import Argument, run

# Without debug information, GNU ld gives one id to builds whose names only have the same length.
ONE_ID = ["-g0", "-Wl,--build-id=0x1234567890"]
BUILDS = pytest.mark.parametrize("flags", [[], [NO_ID], ONE_ID],
                                 ids=["build-id", "no-id", "one-id"])
IDS = pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["build-id", "no-id"])


def kept_count(path: Path) -> int:
    return len(set(re.findall(rb"binary/[0-9a-f]{16}\0", path.read_bytes())))


@pytest.mark.parametrize("flags", [[], [NO_ID], [LARGE], [LARGE, NO_ID], ["-static"]], ids=str)
def test_a_rebuilt_program_keeps_its_names_lines_and_code(scratch: Path, flags: List[str]) -> None:
    app = build(scratch / "app", "before", *flags)
    record_plainly(*USER_ONLY, "--", app, 0.15, cwd=scratch)
    views = [["script", "-F", "ip,sym,srcline"], ["annotate", "--stdio", "before"]]
    shown = [jitperf(*view, cwd=scratch).stdout for view in views]
    assert "spin.c:" in shown[0] and "ret" in shown[1]
    build(app, "after", *flags)
    for view, expected in zip(views, shown):
        result = jitperf(*view, cwd=scratch)
        assert (result.stdout, result.stderr) == (expected, "")
    assert_named(samples_in(scratch / "perf.data", "app"), "before", "middle", "main")
    assert (scratch / "perf.data").stat().st_size < 1_000_000


def test_diff_has_both_builds(scratch: Path) -> None:
    for name in "before", "after":
        record_plainly(*USER_ONLY, "--", build(scratch / "app", name), 0.1, cwd=scratch)
    result = jitperf("diff", cwd=scratch)
    assert re.search(r"\bbefore$", result.stdout, re.M)
    assert re.search(r"\bafter$", result.stdout, re.M)
    assert not result.stderr


def test_a_rebuilt_go_program_keeps_its_names(scratch: Path) -> None:
    def build_go(name: str) -> None:
        (scratch / "app.go").write_text(
            "package main\nvar sum int\n//go:noinline\n"
            f"func {name}() {{ for i := 0; i < 200000000; i++ {{ sum += i }} }}\n"
            f"func main() {{ {name}() }}\n")
        run("go", "build", "-o", "app", "app.go", cwd=scratch, env={"GOFLAGS": ""})

    build_go("before")
    record_plainly(*USER_ONLY, "--", "./app", cwd=scratch)
    build_go("after")
    stacks = [sample.symbols for sample in samples_in(scratch / "perf.data", "app")]
    assert sum(stack[:2] == ["main.before", "main.main"] for stack in stacks) > 0.8 * len(stacks)
    assert not any("main.after" in stack for stack in stacks)


@BUILDS
@pytest.mark.parametrize("replace", ["cp", "cp --remove-destination"])
def test_builds_at_one_path_have_their_own_names(scratch: Path, flags: List[str],
                                                 replace: str) -> None:
    names = ["first", "second", "third"]
    for name in names:
        build(scratch / name, name, *flags)
    script = "".join(f"{replace} {name} app; ./app 0.25; " for name in names)
    record_plainly(*USER_ONLY, "--", "sh", "-c", script + "rm app", cwd=scratch)
    samples = samples_in(scratch / "perf.data", "app")
    pids = list(dict.fromkeys(sample.pid for sample in samples))
    for pid, name in zip(pids, names, strict=True):
        assert_named([sample for sample in samples if sample.pid == pid], name, "middle")


@BUILDS
def test_a_brief_process_never_gets_the_next_builds_names(scratch: Path, flags: List[str]) -> None:
    names = ["first", "second"] * 6
    for name in set(names):
        build(scratch / name, name, *flags)
    script = "".join(f"cp {name} app; ./app 0.015; " for name in names)
    record_plainly(*USER_ONLY, "--", "sh", "-c", script, cwd=scratch)
    samples = samples_in(scratch / "perf.data", "app")
    for pid, name in zip(dict.fromkeys(sample.pid for sample in samples), names, strict=True):
        found = {sample.leaf for sample in samples if sample.pid == pid}
        assert found & set(names) <= {name}
    assert "second" in found


def test_a_file_that_is_being_overwritten_gives_no_earlier_builds_names(scratch: Path) -> None:
    """The recorder sees the second process only after `cp` has emptied its file."""
    for name in "first", "second":
        build(scratch / name, name, *ONE_ID)
    record_plainly(*USER_ONLY, "--", "sh", "-c", """
        cp first app; ./app 0.3
        kill -STOP $PPID; cp second app; ./app 0.03; : >app; kill -CONT $PPID""", cwd=scratch)
    samples = samples_in(scratch / "perf.data", "app")
    assert samples[0].pid != samples[-1].pid
    assert "first" not in {sample.leaf for sample in samples if sample.pid == samples[-1].pid}


def record_unprivileged(*arguments: Argument, cwd: Path) -> None:
    need_sampling()
    need_namespaces()
    run(*UNPRIVILEGED, JITPERF, "record", *USER_ONLY, *arguments, cwd=cwd,
        env=private_environment(cwd))


@IDS
def test_a_brief_program_that_is_deleted_has_names(scratch: Path, flags: List[str]) -> None:
    build(scratch / "app", "hot", *flags)
    record_unprivileged("-F", 4000, "--", "sh", "-c", "./app 0.02; rm app", cwd=scratch)
    assert_named(samples_in(scratch / "perf.data", "app"), "hot", "middle", "main")


@IDS
def test_a_library_deleted_after_loading_has_all_names(scratch: Path, flags: List[str]) -> None:
    library = build(scratch / "libgone.so", "hot", *LIBRARY, *flags)
    record_unprivileged("--", build(scratch / "load", "", source="load.c"), library, 0.1,
                        cwd=scratch)
    assert_named(samples_in(scratch / "perf.data", "libgone.so"), "hot", "middle", "main")


@IDS
def test_without_privileges_a_deleted_library_is_read_from_memory(scratch: Path,
                                                                  flags: List[str]) -> None:
    """The loader maps only the exported symbols."""
    library = build(scratch / "libgone.so", "hot", *LIBRARY, "-Dstatic=", *flags)
    record_unprivileged("--no-runtime-setup", "--", build(scratch / "load", "", source="load.c"),
                        library, 0.4, cwd=scratch)
    assert_named(samples_in(scratch / "perf.data", "libgone.so"), "hot", "middle", "main")


@IDS
@pytest.mark.parametrize("attaches", [False, True], ids=["launch", "attach"])
def test_a_container_that_is_gone_has_names(scratch: Path, flags: List[str],
                                            attaches: bool) -> None:
    need_namespaces()
    app = build(scratch / "app", "hot", *flags)
    (scratch / "image").mkdir()
    build(scratch / "image/app", "of_the_host", *flags)
    script = "mount -t tmpfs none image && mv app image/ && exec image/app 0.4"
    if attaches:
        with started(*CONTAINER, "sh", "-c", script + " wait", cwd=scratch) as container:
            assert first_line(container) == "running" and container.stdin
            pid = Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text()
            with recording(*USER_ONLY, "-p", int(pid), cwd=scratch) as recorder:
                assert recorder.stderr
                assert any("recording until" in line for line in recorder.stderr)
                container.stdin.close()
                assert recorder.wait() == 0
    else:
        record_plainly(*USER_ONLY, "--", *CONTAINER, "sh", "-c", script, cwd=scratch)
    assert not app.exists()
    assert_named(samples_in(moved_alone(scratch / "perf.data"), "app"), "hot", "middle", "main")


def test_the_mount_of_a_large_program_can_go_as_soon_as_that_has_ended(scratch: Path) -> None:
    need_namespaces()
    build(scratch / "app", "hot", LARGE)
    (scratch / "image").mkdir()
    (scratch / "unmount.c").write_text(
        '#include <stdlib.h>\n#include <sys/mount.h>\n'
        'int main(void) { return system("image/app 0.5") || umount("image"); }')
    run("cc", "unmount.c", "-o", "unmount", cwd=scratch)
    record_plainly(*USER_ONLY, "--", *CONTAINER, "sh", "-c",
                   "mount -t tmpfs none image && mv app image/ && ./unmount", cwd=scratch)
    assert_named(samples_in(scratch / "perf.data", "app"), "hot", "middle", "main")


def test_a_system_file_is_kept_only_if_it_is_upgraded(scratch: Path) -> None:
    """A large file in a folder `bin` counts as installed if it came with an old time."""
    (scratch / "bin").mkdir()
    tool = build(scratch / "bin/tool", "before", LARGE)
    os.utime(tool, (1, 1))
    upgrade = build(scratch / "upgrade", "after", LARGE)
    record_plainly(*USER_ONLY, "--", tool, 0.1, cwd=scratch)
    assert kept_count(scratch / "perf.data") == 0
    (scratch / "perf.data").unlink()
    with recording(*USER_ONLY, "--", "sh", "-c", f"{tool} 0.15; read _", cwd=scratch) as recorder:
        wait_until(lambda: "before" in jitperf("script", cwd=scratch, status=None).stdout)
        upgrade.rename(tool)
        recorder.communicate("\n")
    assert kept_count(scratch / "perf.data") == 1
    assert_named(samples_in(scratch / "perf.data", "tool"), "before", "middle", "main")


def test_a_program_that_was_built_here_days_ago_is_kept(scratch: Path) -> None:
    """A file's ctime cannot be set, so the recorder's calendar is moved instead."""
    need_sampling()
    (scratch / "later.c").write_text(
        "#include <sys/time.h>\nlong time(long *out) { struct timeval now; gettimeofday(&now, 0);"
        "now.tv_sec += 3 * 86400; return out ? *out = now.tv_sec : now.tv_sec; }")
    run("cc", *LIBRARY, "later.c", "-o", "later.so", cwd=scratch)
    (scratch / "bin").mkdir()
    app = build(scratch / "bin/app", "before", LARGE)
    run(JITPERF, "record", *USER_ONLY, "--", app, 0.15, cwd=scratch,
        env={"LD_PRELOAD": str(scratch / "later.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    build(app, "after", LARGE)
    assert_named(samples_in(scratch / "perf.data", "app"), "before", "middle", "main")


def test_only_binaries_that_samples_touch_are_kept_and_each_once(scratch: Path) -> None:
    build(scratch / "app", "hot")
    idle = build(scratch / "libidle.so", "idle", *LIBRARY, "-nostartfiles", "-Dmain=other",
                 "-Dmiddle=unused")
    script = f"for i in $(seq 30); do cp app app$i; LD_PRELOAD={idle} ./app$i 0.005; done"
    record_plainly(*USER_ONLY, "--call-graph=fp", "--", "sh", "-c",
                   script, cwd=scratch)
    assert kept_count(scratch / "perf.data") == 1
    assert (scratch / "perf.data").stat().st_size < 100_000


def test_kernel_and_vdso_have_names_on_another_kernel(scratch: Path) -> None:
    (scratch / "clock.c").write_text(
        "#include <time.h>\n#include <unistd.h>\nint main(void) {\n"
        "for (int i = 0; i < 300000; i++) { getppid(); for (int j = 0; j < 30; j++) time(0); } }")
    run("cc", "clock.c", "-o", "clock", cwd=scratch)
    record_plainly("--", "./clock", cwd=scratch)
    ours = jitperf("script", "-F", "ip,sym,dso", cwd=scratch).stdout
    if "[kernel.kallsyms]" not in ours:
        pytest.skip("the kernel forbids sampling itself")
    shutil.copy("/proc/kallsyms", scratch / "kallsyms")
    listed = jitperf("script", "-F", "ip,sym,dso", "--kallsyms", "kallsyms", cwd=scratch)
    assert listed.stdout == ours
    assert re.search(r"getppid \(\[kernel", ours) and re.search(r"time \(\[vdso\]\)", ours)
    release = os.uname().release.encode()
    data = (scratch / "perf.data").read_bytes()
    (scratch / "perf.data").write_bytes(data.replace(release, b"0" * len(release)))
    (scratch / "empty").touch()
    elsewhere = jitperf_on({"/proc/kallsyms": scratch / "empty"}, {}, "script", "-F", "ip,sym,dso",
                           cwd=scratch)
    assert (elsewhere.stdout, elsewhere.stderr) == (ours, "")
    jitperf("export", "--format", "sqlite", "-o", "perf.db", cwd=scratch)
    assert re.search(rb"\[vdso\]\[vdso\][0-9a-f]{40}", (scratch / "perf.db").read_bytes())


@IDS
def test_stock_perf_names_the_files_that_are_there(scratch: Path, flags: List[str]) -> None:
    record_plainly(*USER_ONLY, "--", build(scratch / "app", "hot", *flags), 0.1, cwd=scratch)
    assert_named([sample for sample in perf_script(scratch / "perf.data")
                  if sample.leaf == "hot"], "hot", "middle", "main")


@pytest.mark.parametrize("flags", [[], [LARGE, NO_ID]], ids=str)
def test_kept_binaries_pass_through_archive_and_inject(scratch: Path, flags: List[str]) -> None:
    app = build(scratch / "app", "before", *flags)
    record_plainly(*USER_ONLY, "--", app, 0.1, cwd=scratch)
    build(app, "after", *flags)
    jitperf("archive", "-o", "packed.tar", cwd=scratch)
    jitperf("inject", "--jit", "-o", "injected.data", "--dso-dir", "dsos", cwd=scratch)
    for name in "packed.tar", "injected.data":
        assert_named(samples_in(scratch / name, "app"), "before", "middle", "main")
    assert_named([sample for sample in perf_script(scratch / "injected.data")
                  if "/app" in (sample.frames[0].dso or "")], "before", "middle", "main")


def test_a_stream_keeps_them_too(scratch: Path) -> None:
    need_sampling()
    build(scratch / "app", "hot")
    run("sh", "-c", f"{JITPERF} record -e cpu-clock:u -o - ./app 0.15 | cat > saved.data",
        cwd=scratch)
    (scratch / "app").unlink()
    assert_named(samples_in(scratch / "saved.data", "app"), "hot", "middle", "main")
    piped = run("sh", "-c", f"cat saved.data | {JITPERF} script -i - -F ip,sym", cwd=scratch)
    assert piped.stdout.count(" hot\n") == sum(
        sample.leaf == "hot" for sample in jitperf_script(scratch / "saved.data"))
