"""What the target tests need of a solution by name or by wording, and only gold introduces."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from evaluations.audit.definitions import Definition, Role, definitions_in
from evaluations.audit.material import ChangedFile, Material
from evaluations.audit.messages import has_text, shared_messages
from evaluations.audit.uses import Use, Uses, literals_in, unquoted, uses_of

MAX_NEEDS = 200

# How a test can reach a name of each role.
_REACHED_BY = {
    Role.FUNCTION: (Use.BARE, Use.MEMBER, Use.QUOTED),
    Role.TYPE: (Use.BARE, Use.MEMBER, Use.QUOTED),
    Role.VALUE: (Use.BARE, Use.MEMBER, Use.QUOTED, Use.LABEL),
    Role.ATTRIBUTE: (Use.MEMBER, Use.QUOTED, Use.LABEL),
    Role.KEY: (Use.MEMBER, Use.QUOTED, Use.LABEL),
    Role.PARAMETER: (Use.LABEL,),
}
_RAISED = re.compile(r"\b(?:raise|throw)\s+(?:new\s+)?(?:\w+(?:\.|::))*([A-Z]\w+)")
_KEY = re.compile(r"-{0,2}[A-Za-z_][\w-]{2,}(?:[.:][\w-]+)*")


@dataclass(frozen=True)
class Need:
    role: Role
    text: str  # The name, or the words of a message that the tests check.
    gold_path: str
    test_path: str
    in_gold: str  # As it is written there.
    in_tests: str
    signature: str = ""  # For a message, all of it.
    owner: str = ""
    constructor: str = ""  # A type's, as a signature.
    in_start_tree: bool = False  # The word occurs there, though gold gives it a new meaning.

    @property
    def noun(self) -> str:
        return {Role.KEY: "key or value", Role.VALUE: "name", Role.ERROR: "error type"}.get(
            self.role, self.role
        )

    def is_in(self, text: str) -> bool:
        if self.role == Role.TEXT:
            return has_text(text, self.text)
        return _has_name(text, self.text)


def needs_of(material: Material) -> list[Need]:
    uses = uses_of(material)
    found: dict[tuple[str, str, str], Need] = {}
    for source in (_defined, _new_files, _messages, _keys, _errors):
        for file in material.gold:
            for need in source(file, uses):
                is_known = not need.signature and any(need.text == text for text, _, _ in found)
                if len(found) < MAX_NEEDS and not is_known:
                    found.setdefault((need.text, need.gold_path, need.owner), need)
    start = material.start_text([_pattern(need) for need in found.values()])
    needs = []
    for need in found.values():
        # Patches show little of the start tree, and any tree is likely to hold a plain word.
        is_likely_held = not material.search and need.role == Role.KEY and need.text.isalpha()
        held = is_likely_held or need.is_in(start)
        if not held or need.role not in (Role.TEXT, Role.KEY):
            needs.append(replace(need, in_start_tree=held))
    return needs


def _has_name(text: str, name: str) -> bool:
    """An option `--dry-run` gives the name `dry_run`."""
    spelt = "[-_]".join(map(re.escape, re.split("[-_]", name.lstrip("-"))))
    return bool(re.search(rf"(?<!\w){spelt}(?!\w)", text, re.IGNORECASE))


def _pattern(need: Need) -> str:
    return "[^[:alnum:]]+".join(re.findall(r"[^\W_]+", need.text)[:3]) or "_"


def _defined(file: ChangedFile, uses: Uses) -> Iterator[Need]:
    removed = "\n".join(file.removed)
    for excerpt, tokens in file.tokenised:
        if not excerpt.added:
            continue
        every = list(definitions_in(file.language, excerpt, tokens))
        kept = {_place(each) for each in every if each.line not in excerpt.added}
        makers = {
            each.owner: each.signature
            for each in every
            if each.name in ("__init__", "constructor", "initialize")
        }
        for each in every:
            if each.line not in excerpt.added or _place(each) in kept or _is_given_by_language(each.name):
                continue
            if re.search(rf"\b{each.name}\b", removed):
                continue
            if path := uses.path_of(each.name, *_REACHED_BY.get(each.role, ())):
                name = each.name
                made_by = makers.get(name, "") if each.role == Role.TYPE else ""
                yield Need(each.role, name, file.path, path, name, name, each.signature, each.owner, made_by)


def _place(definition: Definition) -> tuple[str, str, str]:
    return definition.name, definition.owner, definition.function


def _is_given_by_language(name: str) -> bool:
    return bool(re.fullmatch(r"__\w+__|_+|constructor|toString|self|cls|this|exports|prototype", name))


def _new_files(file: ChangedFile, uses: Uses) -> Iterator[Need]:
    folder, base = posixpath.split(file.path)
    stem = base.partition(".")[0]
    name = posixpath.basename(folder) if stem in ("index", "__init__", "mod") else stem
    if not file.is_new or not name:
        return
    in_path = re.compile(rf"[/.\"'<]{re.escape(name)}(\.\w+)*[/\"'>]")
    path = next((each.path for each in uses.literals if in_path.search(each.text) and "/" in each.text), "")
    path = path or next((each.path for each in uses.literals if unquoted(each.text) == base), "")
    if path := path or (file.language and uses.path_of(name, Use.BARE, Use.MEMBER)):
        yield Need(Role.FILE, name, file.path, path, name, name)


def _keys(file: ChangedFile, uses: Uses) -> Iterator[Need]:
    """Strings of one word, and the properties that gold reads from what it is given."""
    quoted = {unquoted(each.text): each.path for each in uses.literals}
    for excerpt, tokens in file.tokenised:
        for _, literal in literals_in(tokens, excerpt.added):
            key = unquoted(literal)
            path = quoted.get(key) or uses.path_of(key, Use.LABEL, Use.MEMBER)
            if path and _KEY.fullmatch(key) and not _is_given_by_language(key):
                yield Need(Role.KEY, key, file.path, path, key, key)
        if file.language in ("javascript", "typescript", "lua"):
            for before, token in pairwise(tokens):
                path = uses.path_of(token.text, Use.LABEL)
                if path and before.text == "." and token.line in excerpt.added:
                    yield Need(Role.KEY, token.text, file.path, path, token.text, token.text)


def _errors(file: ChangedFile, uses: Uses) -> Iterator[Need]:
    """A test that expects one type of error rejects a solution that chose another."""
    removed = "\n".join(file.removed)
    for excerpt, tokens in file.tokenised:
        for line in sorted({each.line for each in tokens if each.text in ("raise", "throw")} & excerpt.added):
            found = _RAISED.search(excerpt.lines[line])
            if found and (name := found[1]) not in ("Error", "Exception") and name not in removed:
                path = uses.path_of(name, Use.BARE, Use.MEMBER)
                yield from [Need(Role.ERROR, name, file.path, path, name, name)] if path else []


def _messages(file: ChangedFile, uses: Uses) -> Iterator[Need]:
    for shared in shared_messages(file, uses.literals):
        yield Need(
            Role.TEXT,
            shared.words,
            file.path,
            shared.test_path,
            shared.in_gold,
            shared.in_tests,
            shared.whole,
        )
