"""Models and rules: what a task is, and how a patch is applied, judged and scored."""

import sys

from evaluations.compatibility.finder import OldNameFinder

sys.meta_path.insert(0, OldNameFinder())
