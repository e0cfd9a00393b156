import evaluations.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0013_opened_prompts'),
    ]

    operations = [
        migrations.AddField(
            model_name='launch',
            name='repeat_days',
            field=models.PositiveIntegerField(blank=True, help_text='On new tasks of that kind.', null=True),
        ),
        migrations.AddField(
            model_name='launch',
            name='repeated_at',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='launch',
            name='task_patterns',
            field=evaluations.models.fields.AnyJSONField(blank=True, db_default=[], default=list),
        ),
        migrations.AddField(
            model_name='launch',
            name='task_type',
            field=models.CharField(blank=True, db_default='', help_text='Of the tasks asked for.', max_length=30),
        ),
        migrations.AddField(
            model_name='tool',
            name='stored_setup',
            field=models.JSONField(db_default={}, default=dict, editable=False),
        ),
    ]
