"""Asks a model for an agent task's prompt: a report of the symptom, as a user would file it."""

from collections.abc import Sequence

from evaluations.mining.edit_prompts import MAX_SHOWN_CHARACTERS, PromptModel, Refusal

INSTRUCTIONS = (
    "You write tasks for a benchmark of coding assistants. You get what the authors said of a change, the "
    "change itself, and its tests. Write the issue that a user would have filed before it: a title, what "
    "they did, what happened and what they expected. Cover each behaviour that the tests check, the type of "
    "each error included. Describe only what can be seen from outside. Do not say what the cause is, where "
    "it lies or how to mend it, quote no line of the change, and mention neither the change nor the tests. "
    "Answer with the issue alone."
)


def write_report(
    model: PromptModel, message: str, gold_patch: bytes, test_patch: bytes, refused: Sequence[Refusal] = ()
) -> str:
    """It may hold an example in a block of code, so the caller audits it."""
    parts = {
        "said": message,
        "change": gold_patch.decode(errors="replace"),
        "tests": test_patch.decode(errors="replace"),
    }
    shown = "\n\n".join(f"<{name}>\n{text[:MAX_SHOWN_CHARACTERS]}\n</{name}>" for name, text in parts.items())
    return model.ask(INSTRUCTIONS, shown, refused, keep_code=True)
