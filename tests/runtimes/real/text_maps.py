"""Ruby, PHP, Mono and a JVM, whose names come from a text map and whose code is read from the
process. Each runs alone and under `jitperf record`, and nothing may differ."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

from runtimes.harmless.compare import Comparison, Program
from runtimes.real.install import find
from runtimes.real.unaided import reaches_start
from support.perf import WORKLOADS, jitperf
from support.script import Sample, jitperf_script
from support.tools import Argument, run

TARGET, LEAST_SAMPLES = 0.95, 100
HEADING = f"\n{'text maps':20}{'samples':>8}{'named':>14}{'those whole':>14}"
CHAIN_RB, CHAIN_PHP = WORKLOADS / "chain.rb", WORKLOADS / "chain.php"
LOAD_RB = f"load '{CHAIN_RB}'"
PHP_JIT = ("-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=32M")
MAP = r"perf-\d+\.map"


@dataclass(frozen=True)
class Row:
    runtime: str
    arguments: Sequence[Argument]
    callers: Sequence[str] = ()  # those on the native stack, innermost first
    has_jit: bool = True
    env: Dict[str, str] = field(default_factory=dict)
    files: Dict[str, str] = field(default_factory=dict)
    own_map: Optional[str] = None  # MAP, if the program asks for its map itself
    options: Sequence[str] = ()


def ruby(script: str, *flags: str) -> Row:
    return Row("ruby40", [*flags, "-e", script])


def php_rows(runtime: str) -> Dict[str, Row]:
    # The workers of PHP-FPM share their code in this way.
    workers = ("<?php function work() { include '%s'; }\n"
               "for ($i = 0; $i < 2; $i++) { if (!pcntl_fork()) { work(); exit; } pcntl_wait($s); }"
               "echo ini_get('opcache.jit_debug');" % CHAIN_PHP)
    setting = ("<?php foreach (['0', '1024', '16'] as $value) {\n"
               "  echo json_encode([ini_set('opcache.jit_debug', $value),\n"
               "    opcache_get_configuration()['directives']['opcache.jit_debug']]); }\n"
               "ini_restore('opcache.jit_debug'); include '%s';" % CHAIN_PHP)
    return {
        f"{runtime}-setting": Row(runtime, [*PHP_JIT, "-dopcache.jit=tracing", "setting.php"],
                                  files={"setting.php": setting}),
        f"{runtime}-tracing": Row(runtime, [*PHP_JIT, "-dopcache.jit=tracing", CHAIN_PHP]),
        f"{runtime}-function": Row(runtime, [*PHP_JIT, "-dopcache.jit=function", CHAIN_PHP]),
        f"{runtime}-workers": Row(runtime, [*PHP_JIT, "-dopcache.jit=tracing", "workers.php"],
                                  files={"workers.php": workers}),
        f"{runtime}-own-file": Row(runtime, [
            "-r", "file_put_contents($f = '/tmp/perf-' . getmypid() . '.map', '1');"
            "echo file_get_contents($f), unlink($f);"], has_jit=False),
        f"{runtime}-off": Row(runtime, [
            "-dopcache.enable_cli=1", "-r",
            "echo preg_match('/a+/', 'a'), (int)opcache_get_status()['jit']['on'];"],
            has_jit=False),
    }


LEVELS = ("level2", "level1")
ROWS: Dict[str, Row] = {
    **{runtime: Row(runtime, ["--yjit", CHAIN_RB]) for runtime in ("ruby33", "ruby34", "ruby40")},
    "ruby-enables": Row("ruby34", [CHAIN_RB, "enable"]),
    "ruby-variable": Row("ruby40", [CHAIN_RB], env={"RUBY_YJIT_ENABLE": "1"}),
    "ruby-zjit": Row("ruby40", ["--zjit", CHAIN_RB], LEVELS),
    "ruby-enables-zjit": Row("ruby40", ["-e", f"RubyVM::ZJIT.enable; {LOAD_RB}"], LEVELS),
    "ruby-script-option": Row("ruby40", ["--yjit", CHAIN_RB, "--yjit-perf"]),
    "ruby-first-line": Row("ruby33", ["--yjit", "-I", "lib", "main.rb"], own_map=MAP, has_jit=False,
                           files={"main.rb": "#!ruby --yjit-perf\np 1\n"}),
    "ruby-own-map": Row("ruby40", ["--yjit-perf", CHAIN_RB], own_map=MAP),
    "ruby-forks": ruby(f"{LOAD_RB}; Process.wait(fork {{ def again = main; 40.times {{ "
                       "level1(1) }; puts again })", "--yjit"),
    # YJIT would abort if it could not open its map.
    "ruby-no-files": ruby(f"{LOAD_RB}; Process.setrlimit(:NOFILE, 0); def f = 1; "
                          "100.times { f }; puts f", "--yjit"),
    "ruby-off": Row("ruby40", ["-e", "p RubyVM::YJIT.enabled?, RubyVM::ZJIT.enabled?, "
                               "RUBY_DESCRIPTION, ENV['RUBYOPT']"], has_jit=False),
    **php_rows("php"),
    **php_rows("php85"),
    "mono": Row("mono", ["chain.exe", 20000], (*LEVELS, "Main")),
    "mono-options": Row("mono", ["chain.exe", 20000], (*LEVELS, "Main"),
                        env={"MONO_ENV_OPTIONS": "--gc=sgen"}),
    "mono-own-map": Row("mono", ["--jitmap", "chain.exe", 20000], (*LEVELS, "Main"), own_map=MAP),
    "jdk17-map-at-exit": Row("jdk17", [
        "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData",
        "-XX:-TieredCompilation", "-Xbatch", "-XX:-Inline", "-cp", ".", "Chain", 40000],
        own_map=MAP, options=["--no-runtime-setup"]),
}


def is_whole(row: Row, sample: Sample) -> bool:
    return reaches_start(sample) and not sample.has_gap and all(
        caller in symbol for caller, symbol in zip(row.callers, sample.symbols[1:]))


def is_generated(sample: Sample) -> bool:
    return bool(sample.frames and re.search(rf"jitted-|{MAP}|anon|zero|code/",
                                            sample.frames[0].dso or ""))


def name_of(sample: Sample) -> str:
    """Ruby 3.3 puts the class before the name."""
    return "Object#hot_leaf" if "#" in sample.leaf else "hot_leaf"


def build(runtime: str, program: Path, folder: Path) -> None:
    folder.mkdir()
    if runtime == "mono":
        run(program.with_name("mcs"), "-o+", f"-out:{folder}/chain.exe", WORKLOADS / "ChainMono.cs")
    elif runtime.startswith("jdk"):
        run(program.with_name("javac"), "-d", folder, WORKLOADS / "Chain.java")


def judge_text_map(name: str, folder: Path) -> Tuple[str, List[str]]:
    """Gives its row and its faults. Nearly all of a chain's generated code is its hot function."""
    row = ROWS[name]
    program = find(row.runtime)
    build(row.runtime, program, folder / "built")
    comparison = Comparison(Program(
        [program, *row.arguments], r"\d", env=row.env, files=row.files, project=folder / "built",
        varying=row.own_map, masked=row.own_map, options=row.options), folder)
    faults = comparison.differences()
    if not row.has_jit:
        return f"{'-':>8}{'-':>14}{'-':>14}", faults
    generated = list(filter(is_generated, jitperf_script(comparison.recording, "--max-stack", 256)))
    hot = [sample for sample in generated if re.search(r"hot_leaf(?!.*ambiguous)", sample.leaf)]
    named = len(hot) / max(len(generated), 1)
    whole = sum(is_whole(row, sample) for sample in hot) / max(len(hot), 1)
    faults += [f"{what}: {share:.1%} is under {TARGET:.0%}"
               for what, share in (("named", named), ("whole", whole)) if share < TARGET]
    if len(hot) < LEAST_SAMPLES:
        faults.append(f"only {len(hot)} samples are in the hot function")
    elif not re.search(r"\b(i?mul|madd)", jitperf("annotate", "-i", comparison.recording, "--stdio",
                                                  name_of(hot[0]), cwd=folder).stdout):
        faults.append("annotate shows no multiplication")
    return f"{len(generated):8}{named:14.1%}{whole:14.1%}", faults
