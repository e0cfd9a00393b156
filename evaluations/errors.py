"""Exceptions, named for who has to act."""


class InputError(Exception):
    """The user's input is at fault. The message names the file, row or hunk, and what to do next."""


class LimitError(InputError):
    """The input is past one of the limits, which the message names."""


class Archived(InputError):
    """The benchmark is archived, so it takes no change."""


class NotApplied(InputError):
    """A patch does not fit its start tree. Recording it gives the verdict `not_applied`."""


class NotADiff(NotApplied):
    """The text holds no diff at all."""


class RecipeError(Exception):
    """A snapshot cannot be made as the recipe says. Trying again will not help until someone changes it."""


class InstallError(RecipeError):
    """One of the recipe's install commands failed."""


class ImageError(RecipeError):
    """The recipe's image does not exist, or its Dockerfile does not build."""


class PlatformError(Exception):
    """Goldrun or its sandbox failed. It is never scored against a tool, and the run is tried again."""


class NetworkError(PlatformError):
    """A registry was busy or out of reach, which says nothing about the task."""


class Stopped(Exception):
    """The run was cancelled, or another worker holds it now."""
