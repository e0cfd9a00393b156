"""Recipes for task types that have no repository and supply their own test command."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord

if TYPE_CHECKING:
    from evaluations.recipes.config import Config


def own_recipe(config: Config, task_type: str, key: str, defaults: dict[str, Any], image: str) -> Recipe:
    """`defaults` under the benchmark.toml table that is named after the type, such as [repos.function]."""
    from evaluations.recipes.resolving import resolve_recipe

    record = TaskRecord(key, key, task_type, "", repo=task_type, recipe=defaults)
    recipe = resolve_recipe(config, record, (), lambda path: None, [])
    return replace(recipe, suggested_image=image, suites=[])
