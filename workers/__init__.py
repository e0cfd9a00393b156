"""Everything that runs things: the queue's consumers, sandboxes and assistants."""

import evaluations  # noqa: F401  (Importing it makes the module names of earlier releases work.)
