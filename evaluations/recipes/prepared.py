"""What a recipe implies about its image. It is worked out for each run, so it is no part of a version."""

import re

from evaluations.recipes.recipe import Recipe

_SWITCHES_USER = re.compile(r"""(?:^|[\s;&|('"])(?:/usr)?(?:/s?bin/)?(?:su|runuser|gosu|setpriv)[ \t]""")


def is_prepared(recipe: Recipe) -> bool:
    """Whether the image is meant to hold the repository, installed already, as SWE-bench's do."""
    return bool(recipe.image or recipe.dockerfile) and not recipe.install and recipe.folder != Recipe.folder


def platform_of(recipe: Recipe) -> str:
    """SWE-bench publishes an image for one architecture, and says in its name which."""
    return recipe.platform or ("linux/amd64" if ".x86_64." in recipe.image else "")


def switches_user(recipe: Recipe) -> bool:
    """Whether a command goes on as another user, as those do that start Chrome."""
    scripts = [script for suite in recipe.suites for script in (*suite.build, suite.test)]
    return any(map(_SWITCHES_USER.search, [*scripts, recipe.server.command if recipe.server else ""]))
