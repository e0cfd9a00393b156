from django.urls import URLPattern, URLResolver, path

from webapp.views import curating

urlpatterns: list[URLPattern | URLResolver] = [
    path("b/<slug:slug>/curate/", curating.overview, name="curate"),
    path("tasks/<int:task_id>/curate/", curating.curate, name="curate_task"),
    path("tasks/<int:task_id>/curate/findings/", curating.findings, name="curate_findings"),
    path("tasks/<int:task_id>/curate/probe/", curating.probe, name="curate_probe"),
]
