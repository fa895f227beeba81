"""The library as its users build, link and vendor it."""

import re
import shutil
from pathlib import Path
from typing import List, Set

import pytest

from libjitdump.strict_dump import only_dump
from libjitdump.toolchain import (CAUGHT, DUMP_HERE, EXCEPTIONS, HEADER, STRICT,
                                  build_against_library)
from support.tools import BUILD, ROOT, Argument, run

CALLS = set(re.findall(r"^JITDUMP_API [^(]*?(\w+)\(", HEADER.read_text(), re.M))


def defined_symbols(*arguments: Argument) -> Set[str]:
    lines = run("nm", "--defined-only", "--extern-only", *arguments).stdout.splitlines()
    return {words[2] for words in map(str.split, lines) if len(words) == 3}


@pytest.fixture(name="alone", scope="module")
def build_alone(module_scratch: Path) -> Path:
    """The build folder of a tree that has only the library and the sources that it shares."""
    for folder in ("include", "libjitdump", "base", "cfi"):
        shutil.copytree(ROOT / folder, module_scratch / folder)
    for name in ("Makefile", "LICENSE", "mk/libjitdump.mk", "scripts/amalgamate"):
        (module_scratch / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, module_scratch / name)
    result = run("make", "-s", "libjitdump", "amalgamation", "CFLAGS=-O0", "BUILD=build",
                 cwd=module_scratch, env={"MAKEFLAGS": "", "SANITIZE": ""})
    assert result.stderr == ""
    return module_scratch / "build"


def test_it_needs_libc_alone_and_has_a_soname(alone: Path) -> None:
    dynamic = run("readelf", "-d", alone / "libjitdump.so").stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert all(re.match(r"(libc|libdl|libpthread|ld-linux.*)\.so", name) for name in needed)
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == ["libjitdump.so.1"]


def test_it_exports_exactly_the_header(alone: Path) -> None:
    assert len(CALLS) > 20 and all(name.startswith("jitdump_") for name in CALLS)
    since = {3: "explain|now|patch_code|write_event",
             2: "bytecode|interpreter|source_map|name_thread", 1: ""}
    versioned = {f"{name}@@JITDUMP_{next(n for n in since if re.search(since[n], name))}"
                 for name in CALLS}
    versions = {f"JITDUMP_{n}" for n in since}
    assert defined_symbols("-D", alone / "libjitdump.so") == versioned | versions
    assert defined_symbols(alone / "libjitdump.a") == CALLS


def test_it_never_prints_exits_or_syncs(alone: Path) -> None:
    imports = run("nm", "-D", "--undefined-only", alone / "libjitdump.so").stdout
    assert " writev@" in imports
    assert not re.search(r" _*(f?printf|f?puts|perror|exit|abort|raise|kill|assert|f\w*sync)",
                         imports)


@pytest.mark.parametrize("command", [["gcc", "-xc", "-std=c99"], ["g++", "-xc++", "-std=c++11"]])
def test_the_header_compiles_by_itself(command: List[str]) -> None:
    assert run(*command, *STRICT, "-fsyntax-only", HEADER).stderr == ""


def test_the_amalgamation_can_be_vendored_privately(alone: Path, scratch: Path) -> None:
    for name in ("jitdump.c", "jitdump.h"):
        shutil.copy(alone / "amalgamation" / name, scratch)
    run("gcc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-DJITDUMP_API=", "-fvisibility=hidden",
        "-fPIC", "-shared", "jitdump.c", "-o", "engine.so", cwd=scratch)
    assert defined_symbols("-D", scratch / "engine.so") == set()
    run("clang", "-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "jitdump.c",
        cwd=scratch)


def test_the_amalgamation_works_as_cpp(alone: Path, scratch: Path) -> None:
    source: List[Argument] = ["-xc++", *STRICT, alone / "amalgamation/jitdump.c"]
    run("clang++", "-std=c++20", "-fsyntax-only", *source)
    run("g++", "-std=c++11", "-c", *source, cwd=scratch)
    assert defined_symbols(scratch / "jitdump.o") == CALLS
    run("g++", "-I", alone / "amalgamation", EXCEPTIONS, "jitdump.o", cwd=scratch)
    assert run("./a.out", cwd=scratch, env=DUMP_HERE).stdout == CAUGHT
    assert only_dump(scratch).named("trampoline").mapped_size == 0


@pytest.mark.parametrize("target", ["x86_64-pc-windows-msvc", "arm64-apple-macos",
                                    "x86_64-unknown-freebsd"])
def test_on_other_systems_it_needs_only_errno_h(target: str, alone: Path, scratch: Path) -> None:
    (scratch / "errno.h").write_text("#define ENOSYS 40\n")
    for language in "c", "c++":
        run("clang", f"--target={target}", f"-x{language}", *STRICT, "-ffreestanding",
            "-nostdlibinc", "-I.", "-c", alone / "amalgamation/jitdump.c", "-o", "o", cwd=scratch)
        symbols = run("llvm-nm", "--extern-only", scratch / "o").stdout
        assert set(re.findall(r" T _?(\w+)", symbols)) == CALLS and " U " not in symbols


def test_with_the_stubs_a_jit_runs_and_writes_nothing(alone: Path, scratch: Path) -> None:
    sources = (ROOT / "examples").glob("*.c")
    run("gcc", "-D_GNU_SOURCE", "-DJITDUMP_STUBS", "-I", ROOT, "-I", alone / "amalgamation",
        *sources, alone / "amalgamation/jitdump.c", "-o", scratch / "jit", cwd=ROOT)
    result = run("./jit", ROOT / "examples/fib.mini", 10, cwd=scratch, env=DUMP_HERE)
    assert result.stdout == "55\n" and "only on Linux" in result.stderr
    assert [path.name for path in scratch.iterdir()] == ["jit"]


@pytest.mark.parametrize("flags", [[], ["-static-libgcc", "-static-libstdc++"]])
def test_exceptions_and_backtrace_cross_generated_frames(flags: List[str], alone: Path,
                                                         scratch: Path) -> None:
    run("g++", "-std=c++11", *STRICT, *flags, "-I", alone / "amalgamation", EXCEPTIONS,
        alone / "libjitdump.a", "-pthread", "-ldl", cwd=scratch)
    assert run("./a.out", cwd=scratch, env=DUMP_HERE).stdout == CAUGHT
    assert only_dump(scratch).named("trampoline").mapped_size == 0


def test_exceptions_with_the_shared_library(scratch: Path) -> None:
    program = build_against_library("g++", EXCEPTIONS, scratch / "program", "-std=c++11")
    assert run(program, cwd=scratch, env=DUMP_HERE).stdout == CAUGHT


def test_the_reference_names_every_call_and_flag() -> None:
    reference = set(re.findall(r"\w+", (ROOT / "docs/reference/libjitdump.md").read_text()))
    assert CALLS | set(re.findall(r"#define (JITDUMP_\w+) \S", HEADER.read_text())) <= reference


def test_the_benchmark_reports_its_figures(scratch: Path) -> None:
    lines = run(BUILD / "tests/write_bench", scratch).stdout.splitlines()
    figures = {name: float(value) for name, value in map(str.split, lines)}
    assert figures["write_ratio"] > 1 and 0 < figures["off_ns"] < figures["write_ns"]
    assert not any(scratch.iterdir())
