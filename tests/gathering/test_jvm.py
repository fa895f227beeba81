"""The JVM under `jitperf record`: started by it, and attached to."""

from pathlib import Path
from typing import List

import pytest

from gathering.recorder import (AS_NOBODY, Recorder, assert_whole, install_agents, need, needs_root,
                                running, script)
from jvm.jdks import needs_cfi
from support.perf import WORKLOADS
from support.tools import Argument, run

FOREVER = 10**12


@pytest.fixture(name="spin", scope="module")
def fixture_spin(module_scratch: Path) -> List[Argument]:
    """The JVM's last arguments but one."""
    run(need("javac"), "-J-XX:TieredStopAtLevel=1", "-d", module_scratch, WORKLOADS / "Chain.java",
        Path(__file__).with_name("Spin.java"))
    module_scratch.chmod(0o755)
    return ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Chain::*", "-cp",
            module_scratch, "Spin"]


@needs_cfi
def test_stacks_are_whole(recorder: Recorder, spin: List[Argument]) -> None:
    assert "Picked up JAVA_TOOL_OPTIONS" in recorder.record("java", *spin, 6000).stderr
    assert_whole(recorder.in_leaf(), "libc.so")
    assert len(recorder.kept("jit-*.dump")) == 1


@needs_cfi
def test_stacks_are_whole_behind_a_script(recorder: Recorder, spin: List[Argument]) -> None:
    recorder.program = install_agents(recorder.top / """it's a "path"=\\""")
    recorder.record(script(recorder.top / "start", 'cd /; java "$@"'), *spin, 6000)
    assert_whole(recorder.in_leaf(), "libc.so")


def attach(recorder: Recorder, pid: int) -> str:
    """On a busy machine, it takes longer to get enough samples."""
    for duration in "300ms", "2", "10":
        said = recorder.record("-p", pid, "--duration", duration).stderr
        if len(recorder.in_leaf()) >= 100:
            break
    assert_whole(recorder.in_leaf(), "libc.so")
    return said


@needs_cfi
def test_attaching_twice(recorder: Recorder, spin: List[Argument]) -> None:
    with running("java", *spin, FOREVER, cwd=recorder.top) as process:
        said = recorder.record("-p", process.pid, "--duration", "10ms", "--no-runtime-setup").stderr
        assert "is a JVM" in said and not recorder.folder.exists()
        assert "has loaded the agent" in recorder.record("-p", process.pid, "true").stderr
        assert f"process {process.pid} writes " in attach(recorder, process.pid)
        assert not Path(f"/tmp/.attach_pid{process.pid}").exists()


def test_the_dump_that_we_caused_goes_with_its_jvm(recorder: Recorder,
                                                   spin: List[Argument]) -> None:
    with running("java", *spin, FOREVER, cwd=recorder.top) as process:
        recorder.record("-p", process.pid, "sh", "-c", f"kill -9 {process.pid}; exec sleep 60")
        assert recorder.kept("*.dump") and not list(Path("/tmp").glob(f"jit-{process.pid}.*"))


@needs_cfi
@needs_root
def test_attaching_to_another_user(recorder: Recorder, spin: List[Argument]) -> None:
    if run(*AS_NOBODY, "test", "-x", need("java"), status=None).returncode:
        pytest.skip("other users cannot run this JVM")
    recorder.program = install_agents(recorder.top / "private")
    recorder.program.parent.chmod(0o700)
    with running(*AS_NOBODY, "java", *spin, FOREVER, cwd=recorder.top) as process:
        attach(recorder, process.pid)
        assert not list(Path("/tmp").glob(f"libjitdump-jvmti-{process.pid}*"))
    assert recorder.kept("libjitdump-jvmti-*.so")


@needs_cfi
def test_attaching_inside_a_container(recorder: Recorder, spin: List[Argument]) -> None:
    """The JVM is process 1, has a /tmp of its own, and cannot see the agent."""
    isolate = ["unshare", "--map-root-user", "--mount", "--pid", "--kill-child", "--mount-proc"]
    if run(*isolate, "true", status=None).returncode:
        pytest.skip("the kernel forbids namespaces")
    recorder.program = install_agents(recorder.top / "outside")
    hide = 'cd "$1"; mount -t tmpfs x "$0"; mount -t tmpfs x /tmp; shift; exec java "$@"'
    with running(*isolate, "sh", "-c", hide, recorder.program.parent, spin[-2], *spin[:-3], "Spin",
                 FOREVER, cwd=recorder.top) as parent:
        attach(recorder, int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text()))
    assert recorder.kept("jit-1.dump")


@pytest.mark.parametrize("flag, cause", [("-XX:+DisableAttachMechanism", "DisableAttach"),
                                         ("-Xrs", "takes no signals")])
def test_a_jvm_that_will_not_listen_gets_no_signal(recorder: Recorder, spin: List[Argument],
                                                   flag: str, cause: str) -> None:
    options = recorder.top / "options"
    options.write_text(flag)
    with running("java", f"@{options}", *spin, FOREVER, cwd=recorder.top) as process:
        Path(f"/tmp/.java_pid{process.pid}").unlink(missing_ok=True)
        said = recorder.record("-p", process.pid, "--duration", "10ms").stderr
        assert cause in said and "-agentpath:" in said and process.poll() is None
        process.kill()
        assert process.stdout and not process.stdout.read()
