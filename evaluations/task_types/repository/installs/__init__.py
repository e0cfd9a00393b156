"""Grading a patch with the dependencies and entry points that it declares itself."""
