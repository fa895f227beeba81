"""However a recording ends, it is readable, and the command behaves as it would alone."""

import fcntl
import os
import pty
import resource
import signal
import sys
import termios
from pathlib import Path

import pytest

from support.perf import JITPERF, jitperf, perf
from support.recorder import PATIENCE, PLAIN, STACKS, first_line, need_sampling, record_plainly
from support.recorder import recording, samples_said, started, wait_for_samples, wait_until
from support.tools import BUILD, run

FOREVER = [str(STACKS), "5", "wait"]


def readable_samples(folder: Path) -> int:
    """Both tools must find the same number, and no damage."""
    ours, theirs = (tool("script", "-F", "time", cwd=folder) for tool in (jitperf, perf))
    assert not ours.stderr and not theirs.stderr and ours.stdout.split() == theirs.stdout.split()
    return len(ours.stdout.split())


def test_status_and_streams_pass_through(scratch: Path) -> None:
    with recording("-q", "-z", "sh", "-c", "cat; echo $0 >&2; ls /proc/$$/fd; exit 42", "-g",
                   cwd=scratch) as process:
        assert process.communicate("in\n", timeout=PATIENCE) == ("in\n0\n1\n2\n", "-g\n")
    assert process.returncode == 42
    readable_samples(scratch)


def test_the_command_has_our_signals_and_limits(scratch: Path) -> None:
    command = ["grep", "-E", "^Sig(Blk|Ign)|open files|locked", "/proc/self/status",
               "/proc/self/limits"]
    assert record_plainly(*command, cwd=scratch).stdout == run(*command).stdout


def test_a_crash(scratch: Path) -> None:
    result = record_plainly("sh", "-c", f"ulimit -c 0; {STACKS} 20 main; kill -SEGV $$",
                            cwd=scratch, status=-signal.SIGSEGV)
    assert readable_samples(scratch) == samples_said(result.stderr) > 0


@pytest.mark.parametrize("name", ["TERM", "USR1"])
def test_a_signal_is_passed_on(scratch: Path, name: str) -> None:
    with recording("sh", "-c", f"trap 'exit 7' {name}; echo; read line", cwd=scratch) as process:
        first_line(process)
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert process.wait(PATIENCE) == 7


COUNT_SIGNALS = """
import signal
wanted = {signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while True:
    print(signal.Signals(signal.sigwait(wanted)).name, flush=True)
"""


def test_a_signal_to_the_group_arrives_once(scratch: Path) -> None:
    """The recorder is held until the first has been taken, so that a second would be seen."""
    with recording(sys.executable, "-Sc", COUNT_SIGNALS, cwd=scratch) as process:
        first_line(process)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
        os.killpg(process.pid, signal.SIGUSR1)
        assert first_line(process) == "SIGUSR1"
        process.send_signal(signal.SIGCONT)
        for number in signal.SIGUSR2, signal.SIGUSR1:
            process.send_signal(number)
            assert first_line(process) == number.name
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert not any(b"jitperf" in Path("/proc", child, name).read_bytes()
                       for child in children for name in ("comm", "cmdline"))


def test_ctrl_c_in_a_terminal(scratch: Path) -> None:
    keyboard, terminal = pty.openpty()

    def take_terminal() -> None:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with recording(*FOREVER, cwd=scratch, stdin=terminal, preexec_fn=take_terminal) as process:
        wait_for_samples(scratch / "perf.data")
        os.write(keyboard, b"\x03")
        messages = process.communicate(timeout=PATIENCE)[1]
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert readable_samples(scratch) == samples_said(messages) > 0


@pytest.mark.parametrize("ending", ["interrupt", "exit"])
def test_an_attached_recording_ends(scratch: Path, ending: str) -> None:
    with started(*FOREVER, cwd=scratch) as target, recording("-p", target.pid,
                                                             cwd=scratch) as process:
        wait_for_samples(scratch / "perf.data")
        (process if ending == "interrupt" else target).send_signal(
            signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
        assert process.wait(PATIENCE) == 0
        assert ending == "exit" or target.poll() is None
    assert readable_samples(scratch) > 0


def test_a_killed_recorder(scratch: Path) -> None:
    with recording(*FOREVER, cwd=scratch) as process:
        wait_for_samples(scratch / "perf.data")
        process.kill()
    assert jitperf("script", "-F", "time", cwd=scratch).stdout


def test_duration_ends_the_command_and_its_children(scratch: Path) -> None:
    with recording("--duration", "200ms", "sh", "-c", "sleep 300; echo late",
                   cwd=scratch) as process:
        assert process.communicate(timeout=PATIENCE)[0] == ""
    assert process.returncode == 0


def test_a_full_disk_stops_the_recording_but_not_the_command(scratch: Path) -> None:
    with recording("-z0", *FOREVER, cwd=scratch) as process:
        wait_for_samples(scratch / "perf.data")
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
        room = (scratch / "perf.data").stat().st_size + 20000
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        process.send_signal(signal.SIGCONT)
        assert process.stderr
        message = process.stderr.readline()
        assert "perf.data: cannot write it" in message and "make room" in message
        assert process.poll() is None
        process.communicate(timeout=PATIENCE)
    assert process.returncode == 1 and readable_samples(scratch) > 0


def test_lost_samples_are_counted(scratch: Path) -> None:
    result = record_plainly("-m", "256K", "sh", "-c",
                            f"kill -STOP $PPID; {STACKS} 60 main; kill -CONT $PPID", cwd=scratch)
    lost = result.stderr.split("the kernel dropped ")[1].split()[0]
    for tool in jitperf, perf:
        assert f"Total Lost Samples: {lost}\n" in tool("report", "--stdio", cwd=scratch).stdout


def test_an_earlier_recording_is_kept(scratch: Path) -> None:
    data, old = scratch / "perf.data", scratch / "perf.data.old"
    data.write_text("earlier")
    (scratch / "text").write_text("")
    assert "absent: cannot run it" in record_plainly("absent", cwd=scratch, status=127).stderr
    record_plainly("./text", cwd=scratch, status=126)
    assert "no process 4194305" in record_plainly("-p", 4194305, cwd=scratch, status=1).stderr
    result = record_plainly("-o", "no/folder", "touch", "ran", cwd=scratch, status=1)
    assert "no/folder" in result.stderr and not (scratch / "ran").exists()
    assert data.read_text() == "earlier" and not old.exists()
    record_plainly("true", cwd=scratch)
    assert old.read_text() == "earlier" and data.read_bytes().startswith(b"PERFILE2")


def test_a_containers_refusal_names_the_remedy(scratch: Path) -> None:
    need_sampling()
    result = run(BUILD / "tests/deny_sampling", JITPERF, *PLAIN, "touch", "ran", cwd=scratch,
                 status=1)
    assert "seccomp" in result.stderr and "--cap-add PERFMON" in result.stderr
    assert os.listdir(scratch) == []
