"""The server's own log: one line for each event, with secrets masked."""

import json
import logging
import re
from datetime import UTC, datetime

from evaluations.configuration import variables

MASK = "[masked]"
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY$", re.IGNORECASE)
SHORTEST_SECRET = 8

# In each, the first group stays and the rest goes.
SECRET_SHAPES = [
    re.compile(r"(://)[^/\s@]+(?=@)"),
    re.compile(r"(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}"),
    re.compile(r"(\bgoldrun_)[\w-]{40,}"),
    re.compile(r"(/(?:sign-in|invitations|git)/)[\w-]{20,}"),
]

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def mask(text: str) -> str:
    secrets = {value for name, value in variables().items() if SECRET_NAME.search(name)}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    for shape in SECRET_SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return text


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


class JsonFormatter(logging.Formatter):
    """Plain values that were logged as `extra` become fields."""

    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {
            name: value
            for name, value in vars(record).items()
            if name not in _STANDARD_FIELDS and isinstance(value, str | int | float)
        }
        if record.exc_info:
            event["traceback"] = self.formatException(record.exc_info)
        return json.dumps(
            {name: mask(value) if isinstance(value, str) else value for name, value in event.items()}
        )
