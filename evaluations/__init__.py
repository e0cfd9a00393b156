"""Models and rules: what a task is, and how a patch is applied, judged and scored."""
