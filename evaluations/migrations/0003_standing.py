from django.db import migrations, models


def fill_in(apps, schema_editor):
    Run, Submission, Task, Validation = (
        apps.get_model("evaluations", name) for name in ("Run", "Submission", "Task", "Validation")
    )
    Task.objects.filter(state="ready").update(was_ready=True)
    concluded = Validation.objects.filter(version__task=models.OuterRef("pk"), state__in=["ready", "quarantined"])
    last = models.Subquery(concluded.order_by("-pk").values("state")[:1])
    Task.objects.filter(state="pending").alias(last=last).filter(last="ready").update(was_ready=True)

    repaired = Submission.objects.values_list("pk", "repairs").iterator()
    for pk in [pk for pk, repairs in repaired if any('apply = "lenient"' in repair for repair in repairs)]:
        Submission.objects.filter(pk=pk).update(applied_leniently=True)

    # Verdicts that were reached on hidden tests or a validation which has since been replaced are pending.
    standing = Submission.objects.filter(withdrawn=False, outdated=False, override="").exclude(verdict="")
    rows = standing.values_list(
        *("pk", "run__kind", "run_id", "run__version__digest"),
        *("task__version__digest", "run__validation", "task__validation"),
    )
    StoredOutcome = apps.get_model("evaluations", "StoredOutcome")
    for pk, kind, run_id, judged_on, current, validation, current_validation in list(rows):
        if kind == "grade":
            stale = (judged_on, validation) != (current, current_validation)
        else:
            stale = judged_on != current and StoredOutcome.objects.filter(run_id=run_id).exists()
        if stale:
            latest = Run.objects.filter(submission_id=pk).order_by("pk").last()
            Submission.objects.filter(pk=pk).update(run=latest, verdict="", cause="", metrics={})


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0002_worker_obstacle'),
    ]

    operations = [
        migrations.AddField(
            model_name='submission',
            name='applied_leniently',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='submission',
            name='withdrawal_asked',
            field=models.BooleanField(db_default=False, default=False, help_text='It counts until a maintainer agrees.'),
        ),
        migrations.AddField(
            model_name='task',
            name='was_ready',
            field=models.BooleanField(db_default=False, default=False, help_text='Its last validation, of whichever version, found it ready. It stays in the scores.'),
        ),
        migrations.AlterField(
            model_name='historyentry',
            name='action',
            field=models.CharField(choices=[('override', 'set the verdict'), ('restore', 'removed the override'), ('confirm', 'confirmed the verdict'), ('flag', 'asked for a review'), ('withdraw', 'withdrew it'), ('ask_withdrawal', 'asked to withdraw it'), ('decline_withdrawal', 'declined to withdraw it'), ('correct', 'corrected its details'), ('rerun', 'ran it again'), ('cancel', 'cancelled a run'), ('open_gold', 'opened the gold and hidden tests'), ('manual_on', 'set the task to manual review'), ('manual_off', 'ended manual review')], max_length=20),
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
