from typing import Annotated

from pydantic import StringConstraints

# PostgreSQL cannot look up a NUL.
Text = Annotated[str, StringConstraints(max_length=300, pattern=r"^[^\x00]*$")]
