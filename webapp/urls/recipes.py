from django.urls import URLPattern, URLResolver, path

from webapp.views import health, recipes

urlpatterns: list[URLPattern | URLResolver] = [
    path("b/<slug:slug>/recipes/", recipes.editor, name="recipes"),
    path("b/<slug:slug>/health/", health.task_health, name="health"),
    path("runs/<int:run_id>/trial/", recipes.trial_status, name="trial_status"),
]
