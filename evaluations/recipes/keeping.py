"""Keeps a stored task's recipe as it was detected, although detection may say something else by now."""

from dataclasses import replace

from evaluations.recipes.recipe import Recipe

_DETECTED = ("suggested_image", "env", "install", "suites", "detected", "fallback")


def same_set_up(one: Recipe, other: Recipe) -> bool:
    """Whether two recipes agree on all that detection decides or depends on."""
    return all(getattr(one, name) == getattr(other, name) for name in (*_DETECTED, "image", "workdir"))


def with_set_up_of(stored: Recipe, recipe: Recipe) -> Recipe:
    """`recipe`, with its limits and its other plain keys, but installed and tested as `stored` is."""
    return replace(recipe, **{name: getattr(stored, name) for name in _DETECTED})
