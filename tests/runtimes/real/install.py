"""Finds each runtime, and installs from conda-forge those that are missing."""

import os
import shutil
from pathlib import Path
from typing import Dict, Optional, Tuple

from support.tools import ROOT, run

RUNTIMES = Path(os.environ.get("RUNTIMES_DIR", ROOT / "build/runtimes")).resolve()
PROJECTS = Path(__file__).with_name("projects")
# By folder: the package, and a file that shows it to be whole.
CONDA: Dict[str, Tuple[str, str]] = {
    "node18": ("nodejs=18", "bin/node"),
    "node20": ("nodejs=20", "bin/node"),
    "node26": ("nodejs=26", "bin/node"),
    "deno": ("deno", "bin/deno"),
    "bun": ("bun", "bin/bun"),
    "numba": ("numba", "bin/python"),
    "qemu": ("qemu-execve-aarch64", "bin/qemu-execve-aarch64"),
    "jdk8": ("openjdk=8", "bin/java"),
    "jdk17": ("openjdk=17", "bin/java"),
    "jdk25": ("openjdk=25", "bin/java"),
    "python311": ("python=3.11", "bin/python"),
    "python312": ("python=3.12", "bin/python"),
    "python313": ("python=3.13", "bin/python"),
    "python314": ("python=3.14", "bin/python"),
    "python313t": ("python-freethreading=3.13", "bin/python"),
    "python-freethreading": ("python-freethreading", "bin/python"),
    "python-newest": ("python>=3.14", "bin/python"),
    "ruby33": ("ruby=3.3", "bin/ruby"),
    "ruby34": ("ruby=3.4", "bin/ruby"),
    "ruby40": ("ruby=4.0", "bin/ruby"),
    "php85": ("php=8.5", "bin/php"),
    "julia": ("julia", "bin/julia"),
    "erlang": ("erlang", "bin/erl"),
    "dotnet": ("dotnet-sdk>=10", "lib/dotnet/dotnet"),
}
# By program: the packages that `make deps test-runtimes` installs for it.
DEBIAN = {"qemu-aarch64": "qemu-user", "pg_config": "postgresql",
          "lli": "llvm and clang", "php": "php-cli", "mono": "mono-mcs",
          "mvn": "maven and its plugins"}
# Packages that package.json does not pin are taken as they were on this day.
NPM_DATE = "2026-12-20"
INSTALLERS = ("micromamba", "mamba", "conda")


class Unavailable(Exception):
    """Says why a runtime cannot be had, and what to do."""


def install(package: str, prefix: Path) -> None:
    installer = next(filter(shutil.which, INSTALLERS), None)
    if not installer:
        raise Unavailable(
            f"none of {', '.join(INSTALLERS)} is on PATH. Install one (see "
            f"https://mamba.readthedocs.io), or make {prefix} a link to an installation")
    print(f"installing {package} in {prefix}", flush=True)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    result = run(installer, "create", "--yes", "--quiet", "--prefix", prefix,
                 "--override-channels", "--channel", "conda-forge", package, status=None,
                 timeout=3600)
    if result.returncode:
        said = (result.stderr.strip() or result.stdout.strip()).splitlines()[-5:]
        raise Unavailable("\n    ".join([f"{installer} could not install {package}:", *said]))


def installed_program(runtime: str) -> Optional[Path]:
    """The program of a runtime from conda-forge, if it is there."""
    program = RUNTIMES / runtime / CONDA[runtime][1]
    return program if program.exists() else None


def find(runtime: str) -> Path:
    """The runtime's program."""
    if runtime in DEBIAN:
        found = shutil.which(runtime)
        if not found:
            raise Unavailable(f"{runtime} is not on PATH; `make deps test-runtimes` installs "
                              f"{DEBIAN[runtime]}")
        return Path(found)
    package, name = CONDA[runtime]
    if not installed_program(runtime):
        install(package, RUNTIMES / runtime)
    program = installed_program(runtime)
    if not program:
        raise Unavailable(f"{package} has no {name}")
    return program


def node_modules(project: str) -> Path:
    """The packages of a folder in PROJECTS. They are installed again when its list changes."""
    folder, wanted = RUNTIMES / f"npm-{project}", PROJECTS / project / "package.json"
    installed = folder / "installed.json"
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        print(f"installing the packages of {project} in {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(wanted, folder)
        tools = find("node20").parent
        result = run(tools / "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund",
                     "--before", NPM_DATE, cwd=folder, status=None, timeout=3600,
                     env={"PATH": f"{tools}:{os.environ['PATH']}"})
        if result.returncode:
            raise Unavailable(f"npm could not install {wanted}:\n{result.stderr[-1000:]}")
        shutil.copy(wanted, installed)
    return folder / "node_modules"
