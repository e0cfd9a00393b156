"""The ladder: other ways to set a project up, tried in this order when the detected recipe opens no task."""

from enum import StrEnum


class Fallback(StrEnum):
    """Each changes one thing about the detected recipe. The values are stored in `Recipe.fallback`."""

    NONE = ""
    TODAYS_PACKAGES = "today's packages"
    OLDEST_INTERPRETER = "the oldest interpreter"
    NEWER_INTERPRETER = "a newer interpreter"
    OPTIONAL_PACKAGES = "the optional packages"
    OWN_SCRIPT = "the project's own test script"
