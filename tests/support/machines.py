"""Runs jitperf as if on another machine: files of /sys and /proc are covered in a mount namespace,
and tests/record/other_kernel.c answers for the kernel."""

import os
import resource
import shutil
from pathlib import Path
from typing import Any, Dict, Mapping, Optional

import pytest

from support.perf import JITPERF, private_environment
from support.recorder import PATIENCE, PLAIN, need_sampling, started
from support.tools import BUILD, SANITIZER_OPTIONS, Argument, Result, run

CROWD = BUILD / "tests/crowd"
UNSHARE = ["unshare", "--map-root-user", "--mount"]
SETTING = "/proc/sys/kernel/perf_event_paranoid"
DEVICES = "/sys/bus/event_source/devices"
# All recorders of a user share one limit on locked memory, so tests that run at the same time each
# become a user of their own. These are options for subprocess.
OWN_USER_ID = 60000 + os.getpid() % 5000
AS_OWN_USER: Dict[str, Any] = {} if os.geteuid() else {
    "user": OWN_USER_ID, "group": OWN_USER_ID, "extra_groups": []}


def write_tree(root: Path, files: Mapping[str, object]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def jitperf_on(mounts: Mapping[str, Path], kernel: Mapping[str, str], *arguments: Argument,
               cwd: Path, status: Optional[int] = 0) -> Result:
    """`mounts` gives what covers each path, in which $$ is jitperf's pid."""
    need_sampling()
    if run(*UNSHARE, "mount", "--bind", cwd, cwd, status=None).returncode:
        pytest.skip("the kernel forbids sampling in a mount namespace")
    script = "".join(f"mount --no-canonicalize --bind {cover} {path} && "
                     for path, cover in mounts.items())
    script += f'LD_PRELOAD={BUILD}/tests/other_kernel.so exec "$@"'
    env = {**private_environment(cwd), **kernel,
           "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    return run(*UNSHARE, "sh", "-c", script, "sh", JITPERF, *arguments, cwd=cwd, env=env,
               status=status)


def core_pmus(first: str, first_type: int, second: str, second_type: int) -> Dict[str, object]:
    """CPU 0 is of the first kind, and all others of the second."""
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the kernel forbids sampling on CPUs 0 and 1")
    files: Dict[str, object] = {
        f"{first}/type": first_type, f"{first}/cpus": 0,
        f"{second}/type": second_type, f"{second}/cpus": f"1-{os.sysconf('SC_NPROCESSORS_CONF')}"}
    for pmu in first, second:
        files.update({f"{pmu}/format/event": "config:0-7", f"{pmu}/format/umask": "config:8-15",
                      f"{pmu}/format/ldlat": "config1:0-15"})
    return files


def alder_lake() -> Dict[str, object]:
    return {**core_pmus("cpu_core", 4, "cpu_atom", 10),
            "cpu_core/format/frontend": "config1:0-23",
            "cpu_core/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
            "cpu_core/events/mem-loads-aux": "event=0x03,umask=0x82",
            "cpu_core/events/slots": "event=0x00,umask=0x4",
            "cpu_atom/events/mem-loads": "event=0xd0,umask=0x5,ldlat=3"}


def record_as_user(folder: Path, program: Path, *arguments: Argument, status: int = 0,
                   has_small_rings: bool = False) -> str:
    """Records as an ordinary user, from copies of jitperf and the program in the folder, since that
    user may be unable to reach the build. With no RLIMIT_MEMLOCK to speak of, the rings are as
    small as on a machine of many CPUs. Gives the recorder's messages."""
    def limit() -> None:
        if has_small_rings:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (1 << 16,) * 2)

    need_sampling()
    if int(Path(SETTING).read_text()) > 2:
        pytest.skip("the kernel forbids sampling without privileges")
    folder.chmod(0o777)
    for each in JITPERF, program:
        shutil.copy(each, folder)
    with started("./jitperf", *PLAIN, *arguments, cwd=folder, preexec_fn=limit,
                 **AS_OWN_USER) as process:
        messages = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status, messages
    return messages


def record_crowd_with_small_rings(folder: Path, threads: int, milliseconds: int) -> str:
    return record_as_user(folder, CROWD, "./crowd", 0, threads, milliseconds, has_small_rings=True)
