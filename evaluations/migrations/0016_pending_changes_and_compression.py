import django.db.models.deletion
import evaluations.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0015_task_results_revision'),
    ]

    operations = [
        migrations.CreateModel(
            name='PendingChange',
            fields=[
                ('task', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='pending_change', serialize=False, to='evaluations.task')),
                ('fields', evaluations.models.fields.AnyJSONField(default=dict, help_text='Those in which its next version differs, if it gets one.')),
                ('digest', models.CharField(blank=True, help_text='Of that version.', max_length=64)),
                ('apply_again', models.BooleanField(default=False, help_text='Patches are applied more or less strictly.')),
            ],
        ),
        # The columns stay as they are, and SQLite would copy both tables.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name='storedoutcome',
                    name='data',
                    field=evaluations.models.fields.CompressedJSONField(),
                ),
                migrations.AlterField(
                    model_name='validation',
                    name='stored_findings',
                    field=evaluations.models.fields.CompressedJSONField(blank=True, default=dict),
                ),
            ],
        ),
    ]
