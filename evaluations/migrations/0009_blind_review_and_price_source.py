import django.db.models.deletion
import evaluations.models.fields
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evaluations', '0008_cleaning_up'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name='benchmark',
            name='hides_patches',
            field=models.BooleanField(db_default=False, default=False, help_text='From whoever has not handed in their task.'),
        ),
        migrations.AddField(
            model_name='submission',
            name='price_source',
            field=evaluations.models.fields.AnyTextField(blank=True, db_default='', help_text='Of a cost that Goldrun counted.'),
        ),
        migrations.CreateModel(
            name='MergeReview',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4, help_text='Its address, which gives nothing away.', unique=True)),
                ('username', models.CharField(help_text='Outlives the account.', max_length=150)),
                ('would_merge', models.BooleanField(blank=True, null=True)),
                ('reason', models.CharField(blank=True, choices=[('good', 'Good as it is'), ('nits', 'Only small things to polish'), ('wrong', 'Wrong or incomplete, though the tests pass'), ('risky', 'Could break something else'), ('scope', 'Changes more than was asked'), ('quality', 'Hard to read or to maintain'), ('conventions', 'Ignores how this project does things')], max_length=20)),
                ('note', evaluations.models.fields.AnyTextField(blank=True)),
                ('comments', evaluations.models.fields.AnyJSONField(blank=True, default=list, help_text='Each with its path, line and text.')),
                ('is_sample', models.BooleanField(default=False, help_text='Made up for the sample benchmark.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('submission', models.ForeignKey(blank=True, help_text='None is gold.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='merge_reviews', to='evaluations.submission')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='merge_reviews', to='evaluations.task')),
                ('user', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evaluations.version')),
            ],
        ),
    ]
