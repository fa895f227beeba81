"""Set-up of Deno, Bun, Numba and PostgreSQL, on stand-ins, and the names of QEMU's blocks.
`make test-runtimes` has the real runtimes."""

import base64
import json
import os
import shutil
from pathlib import Path
from typing import Set

import pytest

from record.runtimes.recorder import Recorder, need
from support.script import jitperf_script
from support.shares import assert_share
from support.tools import ROOT, run

SOURCE = Path(__file__).with_name("stand_in.c")
# The setting is the server's variable. The provider stands in for LLVM too.
SERVER = r"""
#include <dlfcn.h>
#include <stdio.h>
_Bool jit_profiling_support;
int main(int count, char **words)
{
    ((void (*)(void *))dlsym(dlopen(words[1], RTLD_NOW), "_PG_jit_provider_init"))(0);
    printf("SHOW: %d\n", jit_profiling_support);
}
"""
PROVIDER = r"""
#include <stdio.h>
#include <stdlib.h>
extern _Bool jit_profiling_support;
static char *volatile folder;
void *LLVMCreatePerfJITEventListener(void)
{
    folder = getenv("JITDUMPDIR");
    return getenv("WITHOUT_PERF") ? NULL : folder;
}
void _PG_jit_provider_init(void *callbacks) { printf("%d in %s\n", jit_profiling_support, folder); }
"""
# It sleeps so that the recorder can read its code however busy the machine is. The first thread
# makes QEMU flush its code, and the child then writes over the old headers.
GUEST = """
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
void hot_leaf(void) { for (volatile int i = 0; i < 100000;) i++; }
void *idle(void *nothing) { return nothing; }
int main(int count, char **words)
{
    pthread_t thread;
    if (count > 1 && (pthread_create(&thread, 0, idle, 0) || pthread_join(thread, 0) || fork()))
        return wait(0), 7;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 6;) hot_leaf();
    sleep(1);
    return 7;
}
"""


@pytest.fixture(scope="module")
def built(module_scratch: Path) -> Path:
    compiler = ["gcc", "-D_GNU_SOURCE", f"-I{ROOT}/include", str(SOURCE), "-o"]
    run(*compiler, module_scratch / "deno")
    run(*compiler, module_scratch / "libllvmlite.so", "-DLIBRARY", "-shared", "-fPIC")
    shutil.copy(module_scratch / "deno", module_scratch / "other")
    return module_scratch


def leaves(recorder: Recorder) -> Set[str]:
    return {sample.leaf for sample in recorder.in_leaf()}


def test_deno_keeps_its_flags_and_gets_typescript_lines(recorder: Recorder, built: Path) -> None:
    source_map = {"version": 3, "sources": ["file:///app.ts"], "mappings": "AASA,iBAAiB"}
    emitted = recorder.own / "gen/file/app.ts.js"
    emitted.parent.mkdir(parents=True)
    emitted.write_text("function hot_leaf(n) {}\n//# sourceMappingURL=data:application/json;base64,"
                       f"{base64.b64encode(json.dumps(source_map).encode()).decode()}\n// hashes")
    result = recorder.record(built / "deno", "deno", emitted, env={"DENO_V8_FLAGS": "--expose-gc"})
    assert result.stdout == "V8 has --expose-gc\nthe program sees --expose-gc\n"
    assert "Deno: names for 1 process" in result.stderr
    assert leaves(recorder) == {"JS:*hot_leaf /app.ts:10:18"}


@pytest.mark.parametrize("program, flags, argument", [
    ("other", "", ""), ("deno", "--jitless", ""), ("deno", "", "--v8-flags=--prof")])
def test_deno_is_left_alone(recorder: Recorder, built: Path, program: str, flags: str,
                            argument: str) -> None:
    result = recorder.record(built / program, "deno", argument, env={"DENO_V8_FLAGS": flags})
    assert result.stdout == f"the program sees {flags}\n"


def test_bun_under_any_name(recorder: Recorder, built: Path) -> None:
    recorder.record(built / "other", "bun", "")
    assert leaves(recorder) == {"JSC-FTL: hot_leaf#Dw8RD6"}


def test_numba_through_the_debuggers_list(recorder: Recorder, built: Path) -> None:
    said = recorder.record(built / "other", "llvmlite", built / "libllvmlite.so").stderr
    assert "Numba: names for 1 process" in said
    assert leaves(recorder) == {"app::hot_leaf[abi:v1]"}
    assert recorder.kept("*.dump")[0].read_bytes().count(b"hot_leaf") == 1
    said = recorder.record(built / "other", "import", built / "libllvmlite.so").stderr
    assert "Numba" not in said
    run("strip", "-o", recorder.own / "libllvmlite.so", built / "libllvmlite.so")
    said = recorder.record(built / "other", "llvmlite", recorder.own / "libllvmlite.so").stderr
    assert "Numba: no names" in said and "stripped" in said


def test_only_postgresqls_provider_sees_the_setting(recorder: Recorder) -> None:
    server, provider = recorder.own / "postgres", recorder.own / "llvmjit.so"
    for path, text, flags in (server, SERVER, ["-rdynamic"]), (provider, PROVIDER,
                                                               ["-shared", "-fPIC"]):
        path.with_suffix(".c").write_text(text)
        run("gcc", *flags, "-o", path, path.with_suffix(".c"))
    told, shown = recorder.record(server, provider).stdout.splitlines()
    assert told.startswith(f"1 in {recorder.tmp}/.jitperf-") and shown == "SHOW: 0"
    assert recorder.record(server, provider, env={"WITHOUT_PERF": "1"}).stdout.startswith("0 in")


@pytest.mark.parametrize("flags, options, arguments", [
    ([], [], ["fork"]), (["-m32"], ["-B", "0x1000000"], []),
    (["-m32", "-no-pie"], ["-B", "0x1000000"], ["fork"])])
def test_qemus_blocks_have_the_guests_names(recorder: Recorder, flags: list[str],
                                            options: list[str], arguments: list[str]) -> None:
    if os.uname().machine != "x86_64":
        pytest.skip("the guests are for x86")
    guest = recorder.own / "guest"
    guest.with_suffix(".c").write_text(GUEST)
    run("gcc", *flags, "-o", guest, guest.with_suffix(".c"))
    said = recorder.record(need("qemu-i386" if flags else "qemu-x86_64"), *options, guest,
                           *arguments, status=7).stderr
    # A parent that only waits may have no sample in the guest's code.
    assert arguments or "QEMU: names for 1 process" in said
    hot = [sample for sample in jitperf_script(recorder.recording)
           if sample.leaf == "guest:hot_leaf"]
    assert len(hot) > 10
    assert_share(0.9, (not sample.truncated and not sample.has_gap for sample in hot))
