"""What `make deps` installs for each goal, with stand-ins for dpkg and apt on a bare system."""

import os
import re
import shutil
from pathlib import Path
from typing import Set

import pytest

from support.tools import ROOT, run

STAND_INS = {
    "dpkg-query": '[ "$1" = --search ] && [ -n "$2" ] && echo "openjdk-21-jre-headless:amd64: $2"',
    "apt-get": """case " $* " in
        *" $NOT_OFFERED "* | *" --no-remove"*" $CONFLICTING "*) exit 100 ;;
        " --simulate "*) ;;
        *) echo "$@" >>"$APT_LOG" ;;
    esac""",
    "sudo": 'exec "$@"',
}
HEAVY = {"chromium-headless-shell", "chromium-browser", "golang-go", "php-cli", "maven", "clang",
         "clang-tidy", "qemu-user", "g++", "nodejs", "default-jdk-headless", "python3-pytest"}


def add_program(folder: Path, name: str, body: str) -> None:
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)


@pytest.fixture(name="system")
def make_system(scratch: Path) -> Path:
    """The only folder on PATH."""
    for name, body in STAND_INS.items():
        add_program(scratch, name, body)
    for name in "make", "dirname", "env", "grep", "id", "realpath", "uname":
        (scratch / name).symlink_to(shutil.which(name) or name)
    return scratch


def installed_by(system: Path, *arguments: str, not_offered: str = "",
                 conflicting: str = "") -> Set[str]:
    """apt can install the package `conflicting` only by removing another."""
    log = system / "apt.log"
    log.write_text("")
    result = run(system / "make", "-s", "deps", f"JDK={system}", *arguments, cwd=ROOT, env={
        "PATH": str(system), "MAKEFLAGS": "", "APT_LOG": str(log), "NOT_OFFERED": not_offered,
        "CONFLICTING": conflicting})
    assert "".join(re.findall(r"Leaving out (\S+):", result.stdout)) == not_offered + conflicting
    return {word for line in log.read_text().splitlines() if line.startswith("install")
            for word in line.split()[1:] if not word.startswith("-")}


def test_building_gets_every_library_and_no_tool_of_the_tests(system: Path) -> None:
    packages = installed_by(system)
    optional = set(re.findall(r"\.package := (\S+)", (ROOT / "mk/optional.mk").read_text()))
    if os.uname().machine != "x86_64":
        optional.discard("libipt-dev")
    assert {"gcc", "libdw-dev"} | optional <= packages and not packages & HEAVY
    assert installed_by(system, "FOR=demo install") == packages


@pytest.mark.parametrize("goal, wanted, unwanted", [
    ("test", {"python3-pytest", "nodejs", "default-jdk-headless"}, {"clang-tidy", "maven"}),
    ("lint", {"clang-tidy", "libcmocka-dev", "default-jdk-headless"}, {"golang-go", "qemu-user"}),
    ("fuzz", {"clang"}, {"nodejs"}),
    ("deb", {"dpkg-dev"}, HEAVY),
    ("test-runtimes", {"maven", "php-cli", "golang-go"}, {"clang-tidy"}),
    ("agent-jvmti", {"default-jdk-headless"}, {"nodejs"})])
def test_a_goal_adds_its_own(system: Path, goal: str, wanted: Set[str], unwanted: Set[str]) -> None:
    packages = installed_by(system, f"FOR={goal}")
    assert wanted | {"libdw-dev"} <= packages and not packages & unwanted


def test_the_library_alone_needs_only_a_compiler(system: Path) -> None:
    assert installed_by(system, "FOR=install-libjitdump") == {"make", "gcc", "libc6-dev"}


def test_an_installed_java_gets_the_jdk_of_its_version(system: Path) -> None:
    add_program(system, "java", "")
    assert {name for name in installed_by(system) if "jdk" in name} == {"openjdk-21-jdk-headless"}
    (system / "include").mkdir()
    (system / "include/jvmti.h").touch()
    assert not [name for name in installed_by(system) if "jdk" in name]


def test_a_package_that_the_release_lacks_stops_no_other(system: Path) -> None:
    assert installed_by(system) - installed_by(system, not_offered="libzydis-dev") == {
        "libzydis-dev"}


def test_no_package_of_the_users_is_removed(system: Path) -> None:
    assert installed_by(system) - installed_by(system, conflicting="libunwind-dev") == {
        "libunwind-dev"}


def test_other_goals_are_made_after_their_packages(system: Path) -> None:
    add_program(system, "rm", 'echo "removed $2" >>"$APT_LOG"')
    installed_by(system, "-j4", "clean", f"BUILD={system}/build")
    assert [line.split()[0] for line in (system / "apt.log").read_text().splitlines()] == [
        "update", "install", "removed"]


def test_the_demo_builds_the_agents(scratch: Path) -> None:
    def commands() -> str:
        return run("make", "--dry-run", "demo", f"BUILD={scratch}", f"JDK={scratch}", cwd=ROOT,
                   env={"MAKEFLAGS": ""}).stdout

    without_jdk = commands()
    assert "jitdump-v8.node" in without_jdk and "Skipping" not in without_jdk
    (scratch / "include").mkdir()
    (scratch / "include/jvmti.h").touch()
    assert "libjitdump-jvmti.so" in commands()
