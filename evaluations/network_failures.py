"""Tells from a program's last words that the network failed, and not the thing that it was asked to do."""

import re

_BUSY = r"(?:429|5\d\d)"
_SIGNS = re.compile(
    "|".join(
        [
            # What the system's resolver and sockets say, as most programs pass it on.
            r"temporary failure (?:in name resolution|resolving)|name or service not known",
            r"could(?: not|n't) resolve (?:host|proxy)|network is unreachable|no route to host",
            r"connection (?:timed out|reset by peer)|failed to connect to \S+ port",
            r"certificate[_ ]verify[_ ]failed|unable to get local issuer|invalid peer certificate",
            # pip, uv and conda.
            r"retry\(total=0,|max retries exceeded with url|readtimeouterror|incompleteread\(",
            rf"too many {_BUSY} error responses|http error {_BUSY}\b|\b{_BUSY} (?:server|client) error",
            rf"error sending request for url|http status (?:server|client) error \({_BUSY}",
            r"condahttperror: http 000",
            # npm, Yarn and pnpm.
            r"\b(?:code|getaddrinfo|connect|read) e(?:ai_again|notfound|timedout|conn(?:reset|refused))\b",
            rf"\bcode e{_BUSY}\b|\besockettimedout\b|err_socket_timeout|err_pnpm_fetch_{_BUSY}",
            r"self_signed_cert_in_chain",
            # Go, which Docker is written in, and Cargo.
            r"\bdial tcp\b|tls handshake timeout|i/o timeout|client\.timeout exceeded|x509: certificate",
            r"spurious network error \(1 tr",
            # Maven, Gradle, git, curl and apt.
            r"unknownhostexception|unknown host \S+\.\w|sockettimeoutexception|pkix path building failed",
            rf"(?:status code|returned error):? {_BUSY}\b",
            r"\b(?:429 +too many requests|500 +internal server error|502 +bad gateway)",
            r"\b(?:503 +service (?:temporarily )?unavailable|504 +gateway time-?out)|toomanyrequests",
        ]
    ),
    re.IGNORECASE,
)
# A program that had tries left may have got through afterwards.
_WILL_RETRY = re.compile(r"retry\(total=[1-9]|will retry|retrying\.\.\.|\([2-9]\d* tries remaining", re.I)
QUOTED_CHARS = 300


def network_failure(output: str) -> str:
    """The last line that shows a failure of the network, or "" if none does."""
    for line in reversed(output.splitlines()):
        if _SIGNS.search(line) and not _WILL_RETRY.search(line):
            return line.strip()[:QUOTED_CHARS]
    return ""
