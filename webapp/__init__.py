"""HTTP and the command line."""

import evaluations  # noqa: F401  (Importing it makes the module names of earlier releases work.)
