"""Whether a prompt says too much or too little."""

# ruff: noqa: SIM905

import posixpath
import re
from collections.abc import Iterator

from evaluations.audit.findings import Evidence, Finding, FindingKind
from evaluations.audit.interface import code, without_interface
from evaluations.audit.material import ChangedFile, Material
from evaluations.audit.tokens import Sort
from evaluations.mining.paths import IN_GOLD, is_code
from evaluations.wording import count

# A shorter line, such as `return None`, turns up in any text that holds code.
MIN_LINE_CHARACTERS = 12
# A prompt shows the fix if it holds this share of gold's new code, or this many of its lines.
SHOWN_SHARE = 1 / 3
SHOWN_LINES = 5
# A report names a thing and says what is wrong with it, which takes at least so many words of its own.
MIN_WORDS = 2

_NOT_THE_FIX = re.compile(
    r"\s*(import\b|from\s+\S+\s+import\b|#\s*include\b|use\s|using\s|package\s|@|.*\brequire\("
    r"|((export|pub|public|async|default|static)\s+)*(def|class|function|fn|func|fun|interface|struct)\b)"
)
_CHANGELOG = re.compile(
    r"(?i)(^|/)(change(s|log|set)|history|news|release[-_]?notes|whats[-_]?new)|\.changeset/"
)
_BOILERPLATE = re.compile(
    r"(?im)^(merged? (branch|pull request|remote|from|in|tag)\b.*|[\w-]+-by: .*|Change only the file `.*"
    r"|The change is to `.*|This change has no commit message\.)$|^\W*\w+(\([^)\n]*\))?!?:|https?://\S+"
    r"|\b[A-Z]+-\d+\b"
)
_FILLER = frozenset(
    "a an and the to of in on for from with it is be this that some more few small minor little also "
    "again fix fixes fixed fixing bug bugs bugfix hotfix issue issues close closes closed resolve "
    "resolves resolved update updates updated change changes changed add adds added improve improved "
    "improvement improvements test tests testing code wip misc stuff things cleanup clean up refactor "
    "refactoring tweak tweaks typo merge review comments feedback address addressed pr lint work "
    "various".split()
)


def shown_fix(material: Material, prompt: str) -> Iterator[Finding]:
    said = without_interface(prompt)
    lines = [(file, line) for file in material.gold for line in _new_code(file)]
    squeezed = _squeezed(re.sub(r"(?m)^\s*(\+|>>>|\.\.\.|>)", "", said))
    shown = [(file, line) for file, line in lines if _squeezed(line) in squeezed]
    size, total = (sum(len(_squeezed(line)) for _, line in each) for each in (shown, lines))
    if shown and (size >= SHOWN_SHARE * total or len(shown) >= SHOWN_LINES):
        quoted = [line for _, line in shown]
        yield Finding(
            FindingKind.PROMPT_SHOWS_FIX,
            "\n".join(quoted),
            f"The prompt quotes {len(shown):,} of gold's {count(len(lines), 'new line')} of code, "
            f"such as {code(max(quoted, key=len)[:200])}.",
            Evidence(prompt=_as_written(quoted, said), gold=quoted, gold_path=shown[0][0].path),
        )


def copied_fix(material: Material) -> Iterator[Finding]:
    """The part of the fix that is in place may hold a copy of what is left to do, as a built file does."""
    lines = [line for file in material.gold for line in _new_code(file)]
    to_do = {file.path for file in material.gold}
    for file in material.given:
        given = _squeezed("\n".join(file.added))
        shown = [line for line in lines if _squeezed(line) in given]
        if file.path not in to_do and shown and len(shown) * 2 > len(lines):
            yield Finding(
                FindingKind.PROMPT_SHOWS_FIX,
                f"workspace {file.path}",
                f"The workspace gives the answer away: {code(file.path)} already holds {len(shown):,} of "
                f"the {count(len(lines), 'line')} to write, such as {code(max(shown, key=len)[:200])}.",
                Evidence(gold=shown, gold_path=file.path),
            )


def described_fix(material: Material) -> Iterator[Finding]:
    for file in material.given:
        entry = [line.strip() for line in file.added if re.search(r"\w+\W+\w+\W+\w", line)]
        is_notes = _CHANGELOG.search(file.path) and not is_code(file.path, IN_GOLD)
        if entry and is_notes and posixpath.splitext(file.path)[1] not in (".json", ".xml", ".yml", ".yaml"):
            yield Finding(
                FindingKind.PROMPT_SHOWS_FIX,
                f"workspace {file.path}",
                f"The workspace gives the answer away: {code(file.path)} already has gold's changelog entry, "
                f"{code(' '.join(entry)[:200])}.",
                Evidence(gold=entry, gold_path=file.path),
            )


def thin_prompt(prompt: str) -> Iterator[Finding]:
    said = without_interface(prompt)
    # Chinese and Japanese put no space between words, which are mostly two characters long.
    words = re.findall(
        r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\W\d][\w']*", _BOILERPLATE.sub(" ", said).lower()
    )
    if len(set(words) - _FILLER) < MIN_WORDS:
        first = said.partition("\n")[0].strip()
        yield Finding(
            FindingKind.THIN_PROMPT,
            " ".join(said.split()),
            f"The prompt says too little to work from: {code(first[:200])}."
            if first
            else "The prompt is empty.",
            Evidence(prompt=[first] if first else []),
        )


def _squeezed(text: str) -> str:
    return re.sub(r"[\s;]", "", text).replace("'", '"')


def _new_code(file: ChangedFile) -> list[str]:
    """Added lines without their comments. Imports and signatures are no fix, nor are moved lines."""
    old = _squeezed(file.old_text)
    found = []
    for excerpt, tokens in file.tokenised if is_code(file.path, IN_GOLD) else []:
        ends = {token.line: token.column + len(token.text.partition("\n")[0]) for token in tokens}
        has_code = {token.line for token in tokens if token.sort in (Sort.NAME, Sort.KEYWORD)}
        found += [excerpt.lines[line][: ends[line]].strip() for line in sorted(excerpt.added & has_code)]
    return [
        line
        for line in dict.fromkeys(found)
        if len(_squeezed(line)) >= MIN_LINE_CHARACTERS and _squeezed(line) not in old
        if not _NOT_THE_FIX.match(line)
    ]


def _as_written(lines: list[str], prompt: str) -> list[str]:
    written = []
    for line in lines:
        pattern = r"[\s;]*".join("['\"]" if mark == '"' else re.escape(mark) for mark in _squeezed(line))
        if found := re.search(pattern, prompt):
            written += [part.strip() for part in found[0].splitlines() if part.strip()]
    return written
