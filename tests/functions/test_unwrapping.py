import pytest

from evaluations.task_types.function.unwrapping import unwrap

F = "def f(x):\n    return x\n"
PROMPT = 'import math\ndef f(x):\n    """The same."""'


@pytest.mark.parametrize(
    ("text", "program"),
    [
        (f"```python\n{F}```", F),
        (f"Here:\r\n~~~\r\n{F}~~~\r\nIt's done.", F),
        (f"<think>\nHm.\n```py\n{F}", F),
        ("1. Save this:\n\n   ```python\n   def f(x):\n       return x\n   ```\n", F),
        (f"Was:\n```\ndef f(x): pass\n```\nNow:\n```\n{F}```\nTry:\n```\nprint(f(1))\n```", F),
        (
            f"```sh\npip install it\n```\n```\nimport os\n```\n```\ny = f(1)\n```\n```\n{F}```",
            f"import os\n\n{F}",
        ),
        (f"{PROMPT}\nSure.\n```python\n{F}```\n", f"{PROMPT}\n{F}"),
        (f'"""\n```python\n{F}```\n"""\n', None),
        ("I cannot.\n```python\ndef other(): pass\n```", None),
        ("def f(x:\n", None),
    ],
)
def test_the_program_is_found_in_a_chat_answer_and_python_is_left_alone(text, program):
    assert unwrap(text, "f", PROMPT) == program
