"""Released names that Goldrun no longer needs, kept on top of what took their place."""

import codecs

from evaluations.registry import Registry
from evaluations.scoring.layout import Layout
from evaluations.task_types import DEFAULT_TASK_TYPE, TASK_TYPES, live_task_types, types_that_give_away

DEFAULT_LAYOUT = Layout()
LIVE_TASK_TYPES = tuple(live_task_types())
REVEALING_TYPES = tuple(types_that_give_away(DEFAULT_TASK_TYPE))
WHERE_TO_WORK = {name: said for name in LIVE_TASK_TYPES if (said := TASK_TYPES[name].where_to_work)}


AFTER_RUN: Registry[object] = Registry(
    assistant="evaluations.services.assistants.episodes:episode_ended",
    episode="evaluations.services.assistants.episodes:episode_ended",
)

WIDE_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


CACHE_WRITE_PREMIUM = 0.25
