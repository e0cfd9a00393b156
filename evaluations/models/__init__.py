from evaluations.models import (  # noqa: F401
    accounts,
    assistants,
    audits,
    changes,
    merge_reviews,
    mining,
    releases,
    reviews,
    servers,
    workspaces,
)
from evaluations.models.benchmarks import SAMPLE_SLUG, Benchmark, Membership, Role, Tool
from evaluations.models.runs import LogChunk, Run, Step, StoredOutcome, Worker
from evaluations.models.storage import Asset, AssetChunk, Pack, Store
from evaluations.models.submissions import ReportedScore, Submission
from evaluations.models.tasks import PendingChange, Task, Validation, Version

__all__ = [
    "SAMPLE_SLUG",
    "Asset",
    "AssetChunk",
    "Benchmark",
    "LogChunk",
    "Membership",
    "Pack",
    "PendingChange",
    "ReportedScore",
    "Role",
    "Run",
    "Step",
    "Store",
    "StoredOutcome",
    "Submission",
    "Task",
    "Tool",
    "Validation",
    "Version",
    "Worker",
]
