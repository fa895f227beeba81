"""Gives orders to tests/tui/puppet.c."""

import os
from pathlib import Path

from support.tools import BUILD

PUPPET = BUILD / "tests/puppet"


def order(folder: Path, *orders: str) -> None:
    with open(folder / "orders", "ab") as file:
        file.write(b"".join(os.fsencode(each) + b"\0" for each in orders))
