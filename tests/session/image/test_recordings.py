"""Names in whole recordings, beside those that stock perf gives."""

from pathlib import Path

import pytest

from session.image.asking import build
from support.dumps import Dump
from support.perf import inject, jitperf, record
from support.perf_wording import is_same_function
from support.script import FIELDS, jitperf_script, perf_script
from support.views import recording_of, slot

WORKLOAD = """
#include <cstring>
#include <ctime>
#include <string>
#include <unistd.h>
namespace work {
template <int N> __attribute__((noinline)) long step(const char *text) {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    std::string copy(text);
    return now.tv_nsec + copy.append(40, 'x').find('y') + strlen(text);
}
}
int main(int, char **argv) {
    volatile long sum = 0;
    while (clock() < CLOCKS_PER_SEC * 0.4) {
        for (int i = 0; i < 300; i++)
            sum += work::step<7>(argv[0]);
        for (int i = 0; i < 30; i++)
            sum += getppid();
    }
}
"""


def workload(folder: Path, *flags: str) -> Path:
    """Lazy binding would run the PLT's header, which has no name, though perf calls it _init."""
    return build(folder, WORKLOAD, "g++", "-O1", "-Wl,--build-id,-z,now", *flags, source="a.cc")


def named_leaves(recording: Path) -> list[tuple[str, str]]:
    """The file and name of each sample, having checked those that perf can name too."""
    ours = [sample.frames[0] for sample in jitperf_script(recording)]
    theirs = [sample.frames[0] for sample in perf_script(recording)]
    assert len(ours) == len(theirs)
    # Some versions of perf count stubs in the wrong order, or give them to _init.
    pairs = [(a, b) for a, b in zip(ours, theirs)
             if b.symbol != "[unknown]" and not a.symbol.endswith("@plt")]
    assert [(a, b) for a, b in pairs
            if not is_same_function(a.symbol, b.symbol) or a.offset != b.offset] == []
    return [(frame.dso or "", frame.symbol) for frame in ours]


def test_user_code(scratch: Path) -> None:
    program = workload(scratch)
    leaves = named_leaves(record(program, cwd=scratch, call_graph=None, frequency=9999))
    assert (str(program), "work::step<7>") in leaves
    assert any(name.endswith("@plt") for _, name in leaves)
    assert any(dso == "[vdso]" and "clock_gettime" in name for dso, name in leaves)


def test_kernel_code(scratch: Path) -> None:
    recording = record(workload(scratch), cwd=scratch, call_graph=None, event="cpu-clock")
    with open("/proc/kallsyms") as symbols:
        hidden = not int(next(line for line in symbols if " T " in line).split()[0], 16)
    kernel = [name for dso, name in named_leaves(recording) if dso == "[kernel.kallsyms]"]
    if hidden or not any(s.frames[0].address >> 63 for s in perf_script(recording)):
        pytest.skip("the kernel forbids sampling or naming its own code")
    assert kernel and "[unknown]" not in kernel


def test_rebuilt_binary(scratch: Path) -> None:
    program = workload(scratch)
    recording = record(program, cwd=scratch)
    workload(scratch, "-O2")
    result = jitperf("script", "-i", recording, "-F", FIELDS + ",srcline", cwd=scratch)
    assert f"[unknown] ({program})" in result.stdout and "work::step" not in result.stdout
    assert result.stderr.count(f"{program}: its build id is") == 1


def test_jit_function_answers_as_its_dso(scratch: Path) -> None:
    names = {"_ZN3jit4bodyEi": "jit::body", "$x": "$x", "JS:*f a.js:1:2": "JS:*f a.js:1:2"}
    files = ["a.js", "lib/b.js", "/srv/c.js", "file:///srv/d.mjs"]
    dump = Dump()
    for index, name in enumerate(names, 1):
        dump.load(10, name, slot(index) + index,
                  lines=[(16 * i, file, 10 + i) for i, file in enumerate(files)])
    recording = recording_of(dump, scratch)
    for index in range(1, len(names) + 1):
        for offset in range(15, 64, 16):
            recording.sample(100 * index + offset, slot(index) + index + offset)
    raw = recording.write(scratch / "perf.data")
    for path in raw, inject(raw):
        leaves = [sample.frames[0] for sample in jitperf_script(path, fields=FIELDS + ",srcline")]
        assert [(leaf.symbol, leaf.offset, leaf.srcline) for leaf in leaves] == [
            (name, 15 + 16 * i, f"{Path(file).name}:{10 + i}")
            for name in names.values() for i, file in enumerate(files)]
