"""Records programs in an emulated arm64 machine, and prints how many of their stacks are right.
Then reads recordings of each architecture on the other. Fails if a target is missed."""

import argparse
from pathlib import Path
from typing import Callable, List, Tuple

from aarch64 import views
from aarch64.cases import SCRIPTS, is_possible
from aarch64.judge import judge
from aarch64.record import ARM_ROOT, record_missing
from support.tools import scratch_folder

TARGET = 0.97
PAGE_SIZES = ("4k", "16k", "64k")
VIEWED_PAGES = "4k"
ROWS = [*(f"{pages}/{name}" for pages in PAGE_SIZES for name in SCRIPTS
          if is_possible(name, pages)),
        *(f"views/{name}-{where}" for name in ("signed", "node", "java", "python")
          for where in ("guest", "host"))]
Row = Tuple[str, List[str]]  # its text and its faults


def recording_row(folder: Path) -> Row:
    shares = judge(folder)
    return (", ".join(f"{what} {share:.1%}" for what, share in shares.items()) or "right",
            [f"{what}: {share:.1%} is under {TARGET:.0%}" for what, share in shares.items()
             if share < TARGET and not what.startswith("all ")])


def views_row(folder: Path) -> Row:
    name, where = folder.name.split("-")
    if where == "host":
        views.record_on_host(name, folder)
        found = views.differences(folder / "perf.data", [])
    else:
        guests = folder.parents[1] / VIEWED_PAGES
        record_missing(VIEWED_PAGES, [name], guests)
        found = views.differences(guests / name / "perf.data", ["--symfs", str(ARM_ROOT)])
    return f"{len(views.VIEWS) - len(found)} of {len(views.VIEWS)} views are the same", found


def print_row(name: str, make_row: Callable[[Path], Row], top: Path) -> List[str]:
    try:
        text, faults = make_row(top / name)
    except AssertionError as failure:
        text, faults = "FAILED", [str(failure)]
    print(f"{name:24}{text}", flush=True)
    return [f"{name}: {fault}" for fault in faults]


def is_named(row: str, name: str) -> bool:
    return row.startswith(name) or f"/{name}" in row


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-aarch64", description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep recordings here, and reuse those that are")
    parser.add_argument("names", nargs="*", help="beginnings of the rows' or cases' names")
    options = parser.parse_args()
    for name in options.names:
        if not any(is_named(row, name) for row in ROWS):
            parser.error(f"no row is named {name}; there are {', '.join(ROWS)}")
    chosen = [row for row in ROWS if any(is_named(row, name) for name in options.names or [""])]
    faults: List[str] = []
    with scratch_folder() as scratch:
        top = (options.keep or scratch).resolve()
        for group in (*PAGE_SIZES, "views"):
            rows = [row for row in chosen if row.startswith(f"{group}/")]
            if group in PAGE_SIZES:
                record_missing(group, [Path(row).name for row in rows], top / group)
            for row in rows:
                faults += print_row(row, recording_row if group in PAGE_SIZES else views_row, top)
    print("", *faults or ["Every target is met."], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
