"""File formats. A format is a module with `recognises(source)` and `read(source, options)`."""

from types import ModuleType

from evaluations.registry import Registry

TASK_FORMATS: Registry[ModuleType] = Registry(
    liveswebench="evaluations.formats.liveswebench_tasks",
    swebench="evaluations.formats.swebench_tasks",
    scores="evaluations.formats.liveswebench_scores",
    functions="evaluations.formats.function_problems",
    checkpoints="evaluations.formats.checkpoint_problems",
    harbor="evaluations.formats.harbor_tasks",
)

PREDICTION_FORMATS: Registry[ModuleType] = Registry(
    swebench="evaluations.formats.swebench_predictions",
    liveswebench="evaluations.formats.liveswebench_results",
    functions="evaluations.formats.function_samples",
    checkpoints="evaluations.formats.checkpoint_snapshots",
    patch="evaluations.formats.patch_file",
    folder="evaluations.formats.solution_folder",
)
