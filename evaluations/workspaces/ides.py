"""The IDE assistants that Goldrun knows how to open, and how to set each up for a fair trial."""

import re
from dataclasses import dataclass
from urllib.parse import quote


@dataclass(frozen=True)
class Editor:
    label: str
    scheme: str
    program: str

    def clone_link(self, url: str) -> str:
        """Asks the editor's built-in git extension to clone and open a repository."""
        return f"{self.scheme}://vscode.git/clone?url={quote(url, safe='')}"


VS_CODE = Editor("VS Code", "vscode", "code")
INSIDERS = Editor("Insiders", "vscode-insiders", "code-insiders")
CURSOR = Editor("Cursor", "cursor", "cursor")
WINDSURF = Editor("Windsurf", "windsurf", "windsurf")
EDITORS = (VS_CODE, INSIDERS, CURSOR, WINDSURF)


@dataclass(frozen=True)
class Ide:
    name: str  # As LiveSWEBench spells it.
    label: str
    programs: tuple[str, ...]  # The first that is installed opens it.
    note: str
    words: str  # A tool whose name holds these is taken for this IDE.


IDES = (
    Ide(
        "cursor",
        "Cursor",
        (CURSOR.program,),
        "Choose Agent in the chat pane, and a fixed model in place of Auto. Wait for indexing to finish.",
        "cursor",
    ),
    Ide(
        "windsurf",
        "Windsurf",
        (WINDSURF.program,),
        "Use Cascade in the mode that writes code. Clear its memories between tasks, or turn them off.",
        "windsurf",
    ),
    Ide(
        "github-copilot",
        "GitHub Copilot",
        (INSIDERS.program, VS_CODE.program),
        "In VS Code or Insiders, choose Agent in the chat view and pick the model there.",
        "copilot",
    ),
    Ide(
        "amazon-q",
        "Amazon Q",
        (VS_CODE.program,),
        "In VS Code, use its agentic chat. Turn other assistants' inline suggestions off.",
        "amazon q",
    ),
    Ide(
        "gemini-code-assist",
        "Gemini Code Assist",
        (VS_CODE.program,),
        "In VS Code, switch its chat to agent mode. Turn other assistants' inline suggestions off.",
        "code assist",
    ),
    Ide(
        "navie",
        "Navie",
        (VS_CODE.program,),
        "In VS Code, open it from the AppMap extension, and apply every change that it proposes.",
        "navie",
    ),
    Ide("codellm", "CodeLLM", ("codellm",), "Use its agent mode with a fixed model.", "codellm"),
)


def ide_for(tool_name: str) -> Ide | None:
    words = f" {re.sub(r'[^a-z0-9]+', ' ', tool_name.lower())} "
    return next((ide for ide in IDES if f" {ide.words} " in words), None)
