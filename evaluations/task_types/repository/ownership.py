"""Decides, file by file, whether a graded tree has the task's version or the patch's."""

import posixpath
import re
from functools import cached_property, lru_cache

from evaluations.patches.file_roles import FileRoles, defines_tests, has_test_name, language_of
from evaluations.patches.protection import is_runner_config, mixes_runner_config
from evaluations.recipes.manifests import is_manifest
from evaluations.task_types.base import Content
from evaluations.task_types.repository import own_tests
from evaluations.trees.mirror import FOLDER, Entry, Mirror
from evaluations.wording import some

_DATA_FOLDER = re.compile(
    r"(?:^|/)_*(?:fixtures?|snapshots?|goldens?|expected|baselines?|mocks?|test[-_]?(?:cases|files|inputs|resources))_*/|\.golden$",
    re.I,
)
_SUPPORT_FOLDER = re.compile(r"(?:^|/)(?:helpers?|support|stubs?|fakes?|factories)/", re.IGNORECASE)
_NOT_THE_PRODUCT = re.compile(r"(?:docs?|documentation|examples?|benchmarks?|\.\w+)/")
_PROSE = re.compile(r"(?:^|/)(?:README|LICENSE|CHANGE|NEWS|HISTORY|AUTHORS|\.)[^/]*$")


@lru_cache(maxsize=256)
def changed_paths(mirror: Mirror, old: str, new: str) -> frozenset[str]:
    return frozenset(mirror.changes(old, new))


@lru_cache(maxsize=64)
def roles_in(mirror: Mirror, *trees: str) -> FileRoles:
    """A file is read from the first of the trees that has it."""

    def names_in(folder: str) -> set[str]:
        found = (mirror.lookup(tree, folder) if folder else Entry(FOLDER, tree) for tree in trees)
        listings = (mirror.listing(each.oid) for each in found if each and each.mode == FOLDER)
        return {name + "/" * (entry.mode == FOLDER) for each in listings for name, entry in each.items()}

    return FileRoles(
        names_in, lambda path: next(filter(None, (mirror.read_file(t, path) for t in trees)), None)
    )


@lru_cache(maxsize=256)
def _source_mentions(mirror: Mirror, tree: str, pattern: str) -> bool:
    roles, wanted = roles_in(mirror, tree), re.compile(pattern)
    return any(
        wanted.search(roles.text(path)) and not roles.belongs_to_tests(path)
        for path in mirror.entries(tree)
        if language_of(path) and not (_NOT_THE_PRODUCT.match(path) or is_runner_config(path))
    )


def _top(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _in_tools_folder(path: str) -> bool:
    """For a file that is source by the tree: whether its folder is named like one of tests."""
    return bool(FileRoles().test_folder_of(path))


class Ownership:
    """`whole_fix` says that the patch is to do all that gold does, and not one given part of it."""

    def __init__(self, mirror: Mirror, content: Content, whole_fix: bool) -> None:
        self.mirror, self.content, self.whole_fix = mirror, content, whole_fix
        self.gold = content.gold_tree or content.base_tree
        self.roles = roles_in(mirror, content.tests_tree, content.base_tree)
        self.hidden = changed_paths(mirror, self.gold, content.tests_tree)
        self.of_gold = changed_paths(mirror, content.start_tree, self.gold)
        self.test_files = {
            posixpath.normpath(posixpath.join(suite.workdir, path))
            for suite in content.recipe.suites
            for path in suite.test_files
        }

    def is_the_tasks(self, path: str) -> bool:
        if path in self.hidden:
            return path not in self.source_among_hidden
        if path in self._to_be_written:
            return False
        if self._is_new(path) and own_tests.may_be_named_in_a_build(path):
            return False  # `edits` takes it out in a way that the build survives.
        return self._supports_tests(path)

    @cached_property
    def source_among_hidden(self) -> set[str]:
        """The test patch's files that are source, wholly or for all that can be told."""
        return {path for path in self.hidden if self.whole_fix and self._is_hidden_source(path)}

    def lent(self, solution_tree: str) -> list[str]:
        """Source in the test patch that may be a tool for the tests, and that the patch left alone."""
        touched = changed_paths(self.mirror, self.content.start_tree, solution_tree)
        return sorted(path for path in self.source_among_hidden - touched if self._may_serve_tests(path))

    def edits(self, solution_tree: str) -> dict[str, Entry | None]:
        """What a graded tree needs beyond the task's own files."""
        mirror, tests = self.mirror, self.content.tests_tree
        edits = {path: mirror.entry(tests, path) for path in self.lent(solution_tree)}
        changes = mirror.changes(self.content.start_tree, solution_tree)
        written = {path: entry for path, entry in changes.items() if entry and not self.is_the_tasks(path)}
        own = {path for path, entry in written.items() if self._is_own_test(path, entry)}
        builds = [mirror.read(entry.oid) for path, entry in written.items() if own and path not in own]
        for path in own:
            stub = own_tests.stand_in(path, mirror.read(written[path].oid), builds)
            edits[path] = None if stub is None else written[path]._replace(oid=mirror.write_blob(stub))
        for path in (written.keys() - own | self.source_among_hidden) - edits.keys():
            entry = mirror.entry(solution_tree, path)
            if entry and path.endswith(".rs") and entry != mirror.entry(tests, path):
                mine, theirs = mirror.read(entry.oid), mirror.read_file(tests, path) or b""
                graft = own_tests.with_hidden_modules if path in self.hidden else own_tests.without_new_tests
                edits[path] = entry._replace(oid=mirror.write_blob(graft(mine, theirs)))
        return edits

    def doubts(self, solution_tree: str) -> list[str]:
        found = []
        if self.lent(solution_tree):
            found.append(
                "The task's test patch changes source that this patch leaves alone. It was graded with that "
                "change, which may be a tool for the tests or part of the fix."
            )
        folders = {posixpath.dirname(path) for path in self.of_gold | self.hidden}
        if tools := sorted(
            path
            for path in changed_paths(self.mirror, self.content.start_tree, solution_tree)
            if language_of(path) and not self._is_new(path) and posixpath.dirname(path) not in folders
            if _in_tools_folder(path) and self._tests_import(path)
        ):
            found.append(
                f"Changes test tools that the tests use and the real fix leaves alone: {some(tools)}."
            )
        return found

    @cached_property
    def text_of_tests(self) -> str:
        paths = self.test_files | {
            path for path in self.hidden - self.source_among_hidden if language_of(path)
        }
        return "\n".join(map(self.roles.text, sorted(paths)))

    @cached_property
    def _to_be_written(self) -> frozenset[str]:
        """Gold's files that are the work itself, whatever they look like."""
        if not self.whole_fix:
            return self.of_gold
        code = {path for path in self.of_gold if language_of(path)}
        if code or self.source_among_hidden:
            only_there = not self.source_among_hidden and all(map(self._supports_tests, code))
            return frozenset(code if only_there else ())
        rest = (path for path in self.of_gold if not _PROSE.search(path) and not self._supports_tests(path))
        return frozenset(() if any(rest) else self.of_gold)

    @cached_property
    def _product_folders(self) -> set[str]:
        code = (path for path in self.of_gold if language_of(path) and not self.roles.belongs_to_tests(path))
        return {"src", "lib", *(_top(path) for path in code if not _NOT_THE_PRODUCT.match(path))}

    def _is_new(self, path: str) -> bool:
        trees = (self.content.start_tree, self.content.tests_tree)
        return not any(self.mirror.entry(tree, path) for tree in trees)

    def _supports_tests(self, path: str) -> bool:
        if self.roles.belongs_to_tests(path):
            return True
        if self._is_new(path):
            return False
        if language_of(path) and has_test_name(path):  # A script such as `run_tests.sh`.
            return any(posixpath.basename(path) in suite.test for suite in self.content.recipe.suites)
        return self._is_test_data(path)

    def _is_test_data(self, path: str) -> bool:
        """A file outside the test folders that tests read and source does not."""
        if is_manifest(path) or mixes_runner_config(path) or _PROSE.search(path):
            return False
        folder, name = posixpath.split(path)
        in_product = bool(folder) and _top(path) in self._product_folders
        placed = bool(_DATA_FOLDER.search(path))
        if (language_of(path) and in_product) or not (
            placed or (path in self.of_gold and not language_of(path))
        ):
            return False
        by_name = rf"(?<![\w.-]){re.escape(name)}(?!\w)"
        words = filter(None, (posixpath.splitext(name)[0], posixpath.basename(folder)))
        by_part = rf"""["'`](?:[\w.-]*/)*(?:{"|".join(map(re.escape, words))})["'`/]"""
        if in_product:
            read_by_tests = bool(re.search(by_name, self.text_of_tests))
        else:
            read_by_tests = placed or bool(re.search(by_name, self.text_of_tests))
            read_by_tests |= not _NOT_THE_PRODUCT.match(path) and bool(re.search(by_part, self.text_of_tests))
        if not read_by_tests or re.search(by_name, self.content.prompt):
            return False
        by_source = f"{by_name}|{by_part}"
        if language_of(path):
            by_source += rf"|(?m:^\s*(?:from|import) [\w.]*\b{re.escape(posixpath.basename(folder))}\b)"
        return not _source_mentions(self.mirror, self.content.tests_tree, by_source)

    def _is_hidden_source(self, path: str) -> bool:
        if not language_of(path) or self.roles.belongs_to_tests(path) or _NOT_THE_PRODUCT.match(path):
            return False
        if is_runner_config(path) or mixes_runner_config(path) or _DATA_FOLDER.search(path):
            return False
        if any(posixpath.basename(path) in suite.test for suite in self.content.recipe.suites):
            return False
        if path.endswith(".rs"):  # Rust keeps unit tests inside the source, so `edits` joins the two.
            return self.mirror.entry(self.gold, path) is not None
        if _in_tools_folder(path):
            return True
        if path in self.test_files:
            return False
        if _top(path) not in self._product_folders and _SUPPORT_FOLDER.search(path):
            return False
        return not defines_tests(path, self.roles.text(path))

    def _may_serve_tests(self, path: str) -> bool:
        if self.mirror.entry(self.gold, path) is None or _top(path) not in self._product_folders:
            return True
        return _in_tools_folder(path) or bool(re.search(r"(?i)(?<![a-z])test", posixpath.basename(path)))

    def _is_own_test(self, path: str, entry: Entry) -> bool:
        if not own_tests.is_compiled(path) or not self._is_new(path):
            return False
        if self.roles.belongs_to_tests(path):
            return True
        named = has_test_name(path) and "/src/main/" not in f"/{path}"
        return named and defines_tests(path, self.mirror.read(entry.oid).decode(errors="replace"))

    def _tests_import(self, path: str) -> bool:
        parent, name = posixpath.split(posixpath.dirname(path))
        return bool(
            re.search(rf"{re.escape(posixpath.basename(parent))}[./]{re.escape(name)}\b", self.text_of_tests)
        )
