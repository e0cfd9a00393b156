from evaluations.payloads import GradePayload
from evaluations.run_kinds import RUN_TRAITS, Queue, RunKind, traits_of
from workers.jobs.registry import JOBS


def test_every_stored_kind_has_traits_and_a_job():
    stored = {"grade", "reference", "trial", "probe", "upload", "mine", "assistant", "episode"}
    assert set(RunKind) == set(RUN_TRAITS) == set(JOBS) == stored | {"reconfigure"}


def test_a_kind_of_another_program_is_an_ordinary_run():
    traits = traits_of("audit")
    assert (traits.label, traits.queue, traits.needs_sandbox) == ("Audit run", Queue.RUNS, True)
    assert not (traits.grades_patch or traits.validates or traits.is_episode)


def test_a_payload_is_stored_as_it_always_was_and_passes_over_unknown_keys():
    assert GradePayload(keep=True).to_json() == {"keep": True}
    assert GradePayload.from_json({"apply": True, "later": 1}) == GradePayload(apply=True)
