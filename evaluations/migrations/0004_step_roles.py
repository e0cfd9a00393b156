from django.db import migrations, models


def fill_roles(apps, schema_editor):
    """Until now only a step's name said what it was for."""
    steps = apps.get_model("evaluations", "Step").objects
    steps.filter(run__kind="grade", name="Kept sandbox").update(role="kept_sandbox")
    steps.filter(run__kind="grade", name__startswith="Gold control: ").update(role="gold_control")
    steps.filter(run__kind="trial", name__startswith="Baseline: ").update(role="baseline")
    steps.filter(run__kind="trial", name__startswith="Gold: ").update(role="gold")


class Migration(migrations.Migration):
    dependencies = [("evaluations", "0003_standing")]

    operations = [
        migrations.AddField(
            model_name="step",
            name="role",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="A `StepRole`.", max_length=20
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="isolates",
            field=models.BooleanField(
                blank=True, help_text="Whether its sandboxes do, once known.", null=True
            ),
        ),
        migrations.RunPython(fill_roles, migrations.RunPython.noop),
    ]
