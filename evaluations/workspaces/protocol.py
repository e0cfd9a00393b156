"""The server's side of git's smart HTTP protocol, version 0, for a repository of one commit.

Git's own server would need a repository for each workspace, since from a shared one it hands out any
object whose id is asked for. Here there is only ever one pack to send.
"""

import re
from dataclasses import dataclass
from typing import IO

from evaluations.errors import InputError
from evaluations.workspaces.handout import BRANCH

UPLOAD, RECEIVE = "git-upload-pack", "git-receive-pack"
FLUSH = b"0000"
NO_COMMIT = "0" * 40
MAX_LINES = 20_000

_CAPABILITIES = {
    UPLOAD: f"multi_ack_detailed ofs-delta shallow no-progress symref=HEAD:refs/heads/{BRANCH}",
    # With no-thin, a pushed pack can be read without any object of ours.
    RECEIVE: "report-status side-band-64k ofs-delta no-thin",
}
_UPDATE = re.compile(rb"[0-9a-f]{40} ([0-9a-f]{40}) (refs/[^\0\n]{1,500})")


def packet(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)


def read_packets(stream: IO[bytes]) -> list[bytes]:
    """The lines up to the next flush, or the end."""
    lines: list[bytes] = []
    while (head := stream.read(4)) not in (b"", FLUSH):
        if not re.fullmatch(rb"[0-9a-f]{4}", head) or int(head, 16) < 4 or len(lines) > MAX_LINES:
            raise InputError("This is not a request that git would send.")
        lines.append(stream.read(int(head, 16) - 4).removesuffix(b"\n"))
    return lines


def advertisement(service: str, commit: str) -> bytes:
    first, *others = ["HEAD", f"refs/heads/{BRANCH}"] if service == UPLOAD else [f"refs/heads/{BRANCH}"]
    refs = [f"{commit} {first}\0{_CAPABILITIES[service]}\n", *(f"{commit} {name}\n" for name in others)]
    return (
        packet(f"# service={service}\n".encode())
        + FLUSH
        + b"".join(packet(ref.encode()) for ref in refs)
        + FLUSH
    )


def answer_fetch(request: IO[bytes], commit: str) -> tuple[bytes, bool]:
    """The reply to one round of a fetch, and whether the pack follows it."""
    wishes = read_packets(request)
    if {line[5:45] for line in wishes if line.startswith(b"want ")} != {commit.encode()}:
        return packet(b"ERR this workspace holds only its start commit\n"), False
    # The commit has no parent, so a shallow clone is told of no boundary.
    reply = FLUSH if any(line.startswith(b"deepen") for line in wishes) else b""
    haves = read_packets(request)
    done = b"done" in haves
    return reply + (packet(b"NAK\n") if haves else b""), done


@dataclass(frozen=True)
class Push:
    updates: list[tuple[str, bytes]]  # Each new commit with its reference.
    side_band: bool

    @property
    def commit(self) -> str:
        """The work that was pushed. Tags may come along, but only one branch can be the answer."""
        commits = {new for new, ref in self.updates if not ref.startswith(b"refs/tags/")} - {NO_COMMIT}
        if len(commits) != 1:
            raise InputError("Push exactly one branch: the one that holds the work.")
        return commits.pop()

    def report(self, message: str, *, accepted: bool) -> bytes:
        reason = " ".join(message.split()).encode()[:900]
        refs = [b"ok %s\n" % ref if accepted else b"ng %s %s\n" % (ref, reason) for _, ref in self.updates]
        lines = [*map(packet, [b"unpack ok\n", *refs]), FLUSH]
        if not self.side_band:
            return b"".join(lines)
        notes = [packet(b"\2%s\n" % line.encode()[:900]) for line in message.splitlines() if accepted]
        return b"".join([*notes, *(packet(b"\1" + line) for line in lines), FLUSH])


def read_push(request: IO[bytes]) -> Push:
    """Read a push up to where its pack begins. Before a large one, git sends one with no update."""
    lines = [line for line in read_packets(request) if not line.startswith(b"shallow ")]
    updates = [_UPDATE.match(line) for line in lines]
    if not all(updates):
        raise InputError("This is not a push that git would send.")
    side_band = bool(lines) and b"side-band-64k" in lines[0].partition(b"\0")[2].split()
    return Push([(update[1].decode(), update[2]) for update in updates if update], side_band)
