"""An import hook that answers for the old names in `table.MOVED`."""

from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from evaluations.compatibility.table import MOVED

_LOST_NAMES = {old.partition(":")[0] for old in MOVED if ":" in old}


def _add_moved_names(module: ModuleType) -> None:
    """Names are looked up when asked for, so that they slow no import and close no circle."""

    def find(name: str) -> Any:
        if not (new := MOVED.get(f"{module.__name__}:{name}")):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        home, _, new_name = new.partition(":")
        return getattr(import_module(home), new_name or name)

    vars(module)["__getattr__"] = find


class _MovedModuleLoader:
    """Fills an old module with the names of the one that took its place."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__
        for name, value in vars(import_module(MOVED[old])).items():
            if not name.startswith("__") and f"{old}:{name}" not in MOVED:
                setattr(module, name, value)
        _add_moved_names(module)


class _KeptModuleLoader(SourceFileLoader):
    """Loads a module that still exists, though some of its names have left it."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_moved_names(module)


class OldNameFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED:
            loader: Any = _MovedModuleLoader()
            return ModuleSpec(name, loader, is_package=any(old.startswith(f"{name}.") for old in MOVED))
        if name in _LOST_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _KeptModuleLoader(name, spec.origin)
            return spec
        return None
