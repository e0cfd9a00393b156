"""Keeping one sample from reading the grader's memory or leaving anything for the next sample."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import sys

REFERENCE_USER = 19_998
CLEANING_USER = 19_999
FIRST_USER = 20_000
USERS = 40_000
THREADS = 64
FILE_BYTES = 256 * 1024 * 1024
PR_SET_DUMPABLE = 4
CLOSE_SHARED_PLACES = (
    r"find / \( -path /proc -o -path /sys \) -prune -o \( -type d -o -type f \) -perm -o+w"
    " -exec chmod o-w {} + 2>/dev/null"
)


def _has_user(pid: str, user: int) -> bool:
    try:
        with open(f"/proc/{pid}/status") as status:
            return f"\nUid:\t{user}\t" in status.read()
    except OSError:
        return False


def _has_ipc_objects() -> bool:
    for kind in ("shm", "sem", "msg"):
        with contextlib.suppress(OSError), open(f"/proc/sysvipc/{kind}") as table:
            if len(table.readlines()) > 1:
                return True
    return False


def close_to_own_user() -> None:
    """Where the sample will be this same user, who could otherwise reach our memory and pipes in /proc."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


class Confinement:
    """A fresh folder and, in a container, a fresh user that can write nowhere else."""

    def __init__(self, scratch: str, isolated: bool, memory_bytes: int) -> None:
        self.isolated = isolated
        self.memory_bytes = memory_bytes
        self.user = 0
        if isolated and os.geteuid() == 0:
            self.user = FIRST_USER + int.from_bytes(os.urandom(4), "big") % USERS
            marker = os.path.join(scratch, "closed")
            if not os.path.exists(marker):
                os.system(CLOSE_SHARED_PLACES)
                os.mkdir(marker)
        else:
            close_to_own_user()
        self.folder = os.path.join(scratch, os.urandom(8).hex())
        os.mkdir(self.folder)
        os.chmod(self.folder, 0o777 if self.user else 0o700)

    def enter(self, reference: bool) -> None:
        """Confine the calling process for good. A reference gets a user that the sample cannot touch."""
        user = REFERENCE_USER if reference else self.user
        os.chdir(self.folder)
        os.environ.update(HOME=self.folder, TMPDIR=self.folder)
        limits = {
            resource.RLIMIT_AS: self.memory_bytes,
            resource.RLIMIT_FSIZE: FILE_BYTES,
            resource.RLIMIT_CORE: 0,
        }
        if self.user and not reference:
            limits[resource.RLIMIT_NPROC] = THREADS
        for limit, value in limits.items():
            with contextlib.suppress(ValueError, OSError):  # Already lower, or macOS has no such limit.
                resource.setrlimit(limit, (value, value))
        if self.user:
            os.setgroups([])
            os.setgid(user)
            os.setuid(user)

    def leave(self) -> bool:
        """End whatever the sample started. False means it left traces, so the sandbox must not be reused."""
        if self.isolated and not self.user:
            return False
        if self.user:
            self._end_processes()
            if any(_has_user(pid, self.user) for pid in os.listdir("/proc") if pid.isdigit()):
                return False
            if _has_ipc_objects():
                return False
        try:
            os.rmdir(self.folder)
        except OSError:
            return False
        return True

    def _end_processes(self) -> None:
        pid = os.fork()
        if pid == 0:
            try:
                # With these ids it may signal the sample's user alone, and that user cannot signal it.
                os.setresuid(CLEANING_USER, self.user, CLEANING_USER)
                os.kill(-1, signal.SIGKILL)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
