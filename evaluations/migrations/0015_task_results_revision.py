from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0014_setups_and_repeats'),
    ]

    operations = [
        migrations.AddField(
            model_name='task',
            name='results_revision',
            field=models.PositiveBigIntegerField(db_default=0, default=0, editable=False, help_text="Rises whenever a submission's standing changes."),
        ),
    ]
