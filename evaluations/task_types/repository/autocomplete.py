"""Autocomplete tasks: the fix is in place but for a few short additions, each begun by a snippet."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from difflib import SequenceMatcher
from typing import Any, TypedDict

from evaluations.errors import InputError
from evaluations.patches.parsing import parse_patch
from evaluations.patches.parts import autocomplete_start, without_part
from evaluations.quarantines import quarantined
from evaluations.records import CHECKED_GAPS, Snippets, TaskRecord
from evaluations.run_kinds import UNTESTED_GAPS, ReferenceRole
from evaluations.task_types.base import Content, Reference
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME
from evaluations.task_types.repository.base import RepositoryType
from evaluations.trees.mirror import Mirror
from evaluations.trees.paths import show_path
from evaluations.verdicts import Findings, Outcome, QuarantineCause
from evaluations.wording import count, some

# A gap is one addition left to write: the fields of `patches.parts.Gap`, and `snippets`.
Gap = dict[str, Any]


class HunkMetrics(TypedDict):
    """A judgement's metrics hold one for each gap, under "hunks"."""

    path: str
    line: int
    exact: bool
    similarity: float


class AutocompleteType(RepositoryType):
    name = AUTOCOMPLETE_NAME
    label = "Autocomplete"
    summary = "A few short additions are missing. You type the start of each and accept the suggestions."
    has_upstream_base = True
    gives_away = AGENT_NAME
    # The prompt holds its own answer.
    prompt_is_for_pasting = False
    open_to_assistants = False

    def pose(self, mirror: Mirror, record: TaskRecord, content: Content) -> Content:
        patches = (content.base_tree, record.gold_patch, record.part_patch)
        start, found = autocomplete_start(mirror, *patches)
        gaps = _pair([asdict(gap) for gap in found], record.snippets, record.part_patch)
        protected = self.is_protected(mirror, content)
        done = {
            gap["path"]: mirror.entry(content.gold_tree, gap["path"])
            for gap in gaps
            if protected(gap["path"])
        }
        gaps = [gap for gap in gaps if gap["path"] not in done]
        return replace(
            content,
            start_tree=mirror.edit(start, done),
            prompt=describe_gaps(gaps),
            data=content.data | {"gaps": gaps, "snippets": [asdict(each) for each in record.snippets]},
            trees=content.trees | {"upstream_base": without_part(mirror, *patches)},
        )

    def record_of(self, mirror: Mirror, content: Content) -> TaskRecord:
        snippets = [Snippets(**each) for each in content.data.get("snippets", [])]
        return replace(super().record_of(mirror, content), snippets=snippets)

    def title(self, record: TaskRecord, content: Content) -> str:
        gaps = content.data["gaps"]
        paths = list(dict.fromkeys(gap["path"] for gap in gaps))
        return f"Complete {count(len(gaps), 'addition')} in {some(paths, 2) or 'no file'}"

    def gaps(self, content: Content) -> list[Gap]:
        return content.data["gaps"]

    def unfit(self, content: Content) -> str:
        if not content.data["gaps"]:
            return "Every hunk to complete lies in a protected file, so no change would count."
        return super().unfit(content)

    def references(self, content: Content) -> list[Reference]:
        references = super().references(content)
        is_checked = references and CHECKED_GAPS.items() <= content.data.items()
        return [Reference(ReferenceRole.GAPS, content.gold_tree), *references] if is_checked else references

    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        findings, gaps = super().validate(content, outcomes), content.data["gaps"]
        untested = [
            gaps[at]
            for each in outcomes.get(ReferenceRole.GAPS, [])
            for at in each.data.get(UNTESTED_GAPS, [])
        ]
        if untested and not findings.quarantine:
            places = some([f"line {gap['line']} of {gap['path']}" for gap in untested])
            said = f"No test fails with wrong code in place of the addition at {places}."
            if len(untested) == len(gaps):
                return quarantined(QuarantineCause.NO_BEHAVIOUR_CHANGE, said, findings)
            findings.warnings.append(said)
        return findings

    def measure(self, mirror: Mirror, content: Content, solution_tree: str) -> dict[str, Any]:
        gaps = content.data["gaps"]
        hunks = []
        for path in dict.fromkeys(gap["path"] for gap in gaps):
            start, solution = (_lines(mirror, tree, path) for tree in (content.start_tree, solution_tree))
            hunks += _compare([gap for gap in gaps if gap["path"] == path], start, solution)
        return {"hunks": hunks}


def describe_gaps(gaps: Sequence[Gap], folder: str = "") -> str:
    """The prompt in LiveSWEBench's layout. `folder` goes before each path."""
    blocks = []
    for gap in gaps:
        marked = [(" ", gap["before"]), ("+", gap["added"]), (" ", gap["after"])]
        addition = [mark + line.rstrip("\r\n") for mark, lines in marked for line in lines]
        heads = [f"FILE: {folder}{gap['path']}", f"ORIGINAL ADDITION (Near line {gap['line']}):"]
        blocks.append("\n".join([*heads, *addition, "PROMPT:", *gap["snippets"]]))
    return "\n\n".join(blocks)


def _pair(gaps: list[Gap], snippets: Sequence[Snippets], part_patch: bytes) -> list[Gap]:
    """Give each hunk's first gap its snippets: by file and position where they name files, else by order."""
    hunks = [(file.path, at) for file in parse_patch(part_patch).files for at in range(len(file.hunks))]
    # A stored name has its bytes that are not UTF-8 spelled out.
    real = {show_path(path): path for path, _ in hunks}
    snippets = [replace(each, path=real.get(each.path, each.path)) for each in snippets]
    if any(each.path for each in snippets):
        places = [
            (each.path, sum(other.path == each.path for other in snippets[:at]))
            for at, each in enumerate(snippets)
        ]
    else:  # A hunk that only deletes may have been given no block.
        places = (
            hunks
            if len(snippets) >= len(hunks)
            else list(dict.fromkeys((gap["path"], gap["hunk"]) for gap in gaps))
        )
    if len(snippets) > len(places) or not set(places) <= set(hunks):
        raise InputError("The autocomplete prompts have hunks that the autocomplete patch does not.")
    lines = {place: each.lines for place, each in zip(places, snippets, strict=False)}
    return [gap | {"snippets": lines.pop((gap["path"], gap["hunk"]), [])} for gap in gaps]


def _lines(mirror: Mirror, tree: str, path: str) -> list[str]:
    path = mirror.path_shown_as(tree, path)
    text = (mirror.read_file(tree, path) or b"").decode(errors="replace")
    return [line.rstrip() for line in text.split("\n")]


def _compare(gaps: Sequence[Gap], start: list[str], solution: list[str]) -> list[HunkMetrics]:
    """How close what was written at each gap of one file is to the original addition."""
    written: list[list[str]] = [[] for _ in gaps]
    for tag, at, _, first, last in SequenceMatcher(None, start, solution).get_opcodes():
        if tag in ("insert", "replace"):
            nearest = min(range(len(gaps)), key=lambda index: abs(gaps[index]["line"] - 1 - at))
            written[nearest] += solution[first:last]
    results: list[HunkMetrics] = []
    for gap, lines in zip(gaps, written, strict=True):
        original = [line.rstrip() for line in gap["added"]]
        at = gap["line"] - 1
        # A diff may place repeated lines either side of the gap, so exactness is read from the text itself.
        in_place = "\n".join([*start[max(at - 1, 0) : at], *original, *start[at : at + 1]])
        ours, theirs = ("\n".join(filter(None, text)) for text in (original, lines))
        exact = ours == theirs or "\n".join(solution).count(in_place) > "\n".join(start).count(in_place)
        similarity = (
            1.0 if exact else SequenceMatcher(None, ours, theirs[: 20 * len(ours)], autojunk=False).ratio()
        )
        results.append(
            {"path": gap["path"], "line": gap["line"], "exact": exact, "similarity": round(similarity, 3)}
        )
    return results


AUTOCOMPLETE = AutocompleteType()
