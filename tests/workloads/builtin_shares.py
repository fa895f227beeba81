"""Spends its time in zlib. A line with SHARE N has N of every 10 calls."""
import time
import zlib

# Each call lasts for several samples, so the shares vary little from run to run.
DATA = " ".join(str(i * i) for i in range(4000)).encode()


def large() -> None:
    for _ in range(4):
        zlib.compress(DATA)  # SHARE 4
    for _ in range(2):
        zlib.compress(DATA)  # SHARE 2


def medium() -> None:
    for _ in range(3):
        zlib.compress(DATA)  # SHARE 3


def small() -> None:
    zlib.compress(DATA)  # SHARE 1


while time.process_time() < 1.1:
    large()
    medium()
    small()
