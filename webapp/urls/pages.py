from django.urls import URLPattern, URLResolver, path

from webapp.admin import site
from webapp.views import diffs, home, logs, reviews, runs, submissions, tasks, upload

urlpatterns: list[URLPattern | URLResolver] = [
    path("", home.home, name="home"),
    path("b/<slug:slug>/", tasks.task_list, name="benchmark"),
    path("b/<slug:slug>/validate/", reviews.validate_tasks, name="validate_tasks"),
    path("b/<slug:slug>/submissions/", submissions.submission_list, name="submissions"),
    path("b/<slug:slug>/review/", reviews.review_queue, name="review_queue"),
    path("tasks/<int:task_id>/", tasks.task_page, name="task"),
    path("tasks/<int:task_id>/upload/", upload.upload, name="upload"),
    path("tasks/<int:task_id>/diffs/<str:signed>/", diffs.diff, name="diff"),
    path("tasks/<int:task_id>/open-prompt/", tasks.open_prompt, name="open_prompt"),
    path("tasks/<int:task_id>/open-gold/", reviews.open_gold, name="open_gold"),
    path("tasks/<int:task_id>/validate/", reviews.validate_task, name="validate_task"),
    path("tasks/<int:task_id>/retire/", tasks.retire, name="retire_task"),
    path("tasks/<int:task_id>/manual-review/", reviews.manual_review, name="manual_review"),
    path("submissions/<int:submission_id>/", runs.submission_page, name="submission"),
    path("submissions/<int:submission_id>/patch/", submissions.patch_file, name="patch_file"),
    path("submissions/<int:submission_id>/transcript/", submissions.transcript_file, name="transcript_file"),
    path("submissions/<int:submission_id>/review/", reviews.review, name="review"),
    path("submissions/<int:submission_id>/correct/", reviews.correct, name="correct_submission"),
    path("submissions/<int:submission_id>/rerun/", reviews.rerun, name="rerun"),
    path("runs/<int:run_id>/", runs.run_page, name="run"),
    path("runs/<int:run_id>/status/", runs.run_status, name="run_status"),
    path("runs/<int:run_id>/cancel/", reviews.cancel, name="cancel"),
    path("runs/<int:run_id>/log/", logs.log_file, name="log_file"),
    path("runs/<int:run_id>/steps/<int:step_id>/", logs.log_lines, name="log_lines"),
    path("runs/<int:run_id>/steps/<int:step_id>/beside-gold/", logs.log_comparison, name="log_comparison"),
    path("admin/", site.urls),
]
