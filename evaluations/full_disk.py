"""Recognises a full disk behind the many errors that it causes."""

import errno
import os

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# What git, SQLite, PostgreSQL and Python's `tempfile` say instead.
WORDS = (*map(os.strerror, NO_ROOM), "database or disk is full", "No usable temporary directory")
# SQLite reports a quota, or a journal that it cannot grow, as a failure to write.
FAILED_WRITES = (
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMSIZE",
    "SQLITE_IOERR_SHMOPEN",
    "SQLITE_IOERR_TRUNCATE",
)
REMEDY = "Free some space, and try again."


def full_disk_sentence(error: BaseException | None, home: object) -> str:
    """What to say if a full disk caused this error, or else "". `home` is the data folder."""
    said = ""
    while error is not None:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            where = f" to {error.filename}" if error.filename else ""
            return f"The disk is full, so Goldrun cannot write{where}: {os.strerror(error.errno)}."
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", *FAILED_WRITES):
            return f"The disk is full or failing, so Goldrun cannot write to its database in {home}."
        if words := next((words for words in WORDS if words in str(error)), ""):
            said = f"The disk is full, so Goldrun cannot write: {words}."
        error = error.__cause__ or error.__context__
    return said
