"""`deny_io_uring.py ERRNO COMMAND...` runs a command as a container runtime would.

A seccomp filter makes io_uring_setup fail with that error, such as EPERM.
"""

import ctypes
import errno
import os
import struct
import sys

IO_URING_SETUP = 425  # On x86-64 and arm64 alike.
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x0005_0000, 0x7FFF_0000


def prctl(*arguments: int) -> None:
    padded = [ctypes.c_ulong(value) for value in (*arguments, 0, 0, 0)[:5]]
    if ctypes.CDLL(None, use_errno=True).prctl(*padded) != 0:
        raise OSError(ctypes.get_errno(), "prctl")


def deny_io_uring(error: int) -> None:
    steps = [
        (LOAD_WORD, 0, 0, 0),  # The number of the system call.
        (JUMP_IF_EQUAL, 0, 1, IO_URING_SETUP),
        (RETURN, 0, 0, FAIL_WITH | error),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
    header = struct.pack("HP", len(steps), ctypes.addressof(code))
    program = ctypes.create_string_buffer(header)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


if __name__ == "__main__":
    deny_io_uring(getattr(errno, sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
