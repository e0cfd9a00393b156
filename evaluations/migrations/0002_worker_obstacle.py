import evaluations.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='worker',
            name='obstacle',
            field=evaluations.models.fields.AnyTextField(blank=True, db_default='', help_text='Why it cannot run sandboxes now.'),
        ),
        migrations.AddField(
            model_name='worker',
            name='takes_sample',
            field=models.BooleanField(db_default=True, help_text='Whether it can run the sample even so.'),
        ),
    ]
