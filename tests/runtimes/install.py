"""Finds each runtime, and installs from conda-forge those that are missing."""

import shutil
from pathlib import Path
from typing import Dict, Tuple

from support.tools import run

# By folder: the package, and a file that shows it to be whole.
CONDA: Dict[str, Tuple[str, str]] = {
    "node20": ("nodejs=20", "bin/node"),
    "node26": ("nodejs=26", "bin/node"),
    "python313": ("python=3.13", "bin/python"),
    "python-newest": ("python>=3.14", "bin/python"),
    "julia": ("julia", "bin/julia"),
    "erlang": ("erlang", "bin/erl"),
    "dotnet": ("dotnet-sdk>=10", "lib/dotnet/dotnet"),
}
# By program: the packages that `make deps` installs for it.
DEBIAN = {"lli": "llvm and clang", "php": "php-cli"}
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


def find(runtime: str, folder: Path) -> Path:
    """The runtime's program."""
    if runtime in DEBIAN:
        found = shutil.which(runtime)
        if not found:
            raise Unavailable(f"{runtime} is not on PATH; `make deps` installs {DEBIAN[runtime]}")
        return Path(found)
    package, name = CONDA[runtime]
    program = folder / runtime / name
    if not program.exists():
        install(package, folder / runtime)
    if not program.exists():
        raise Unavailable(f"{package} has no {name}")
    return program
