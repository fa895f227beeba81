"""Says whether a child has the set-up library, before and after asking for a seccomp filter."""

import ctypes
import struct
import subprocess

SYS_SECCOMP, SET_MODE_FILTER, SET_NO_NEW_PRIVS = 277, 1, 38
ALLOW_ALL = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))


def child_is_set_up() -> bool:
    return b"libjitperf-setup" in subprocess.check_output(["cat", "/proc/self/maps"])


libc = ctypes.CDLL(None)
print(child_is_set_up())
assert libc.prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert libc.syscall(SYS_SECCOMP, SET_MODE_FILTER, 0,
                    struct.pack("HP", 1, ctypes.addressof(ALLOW_ALL))) == 0
print(child_is_set_up())
