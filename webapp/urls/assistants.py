from django.urls import URLPattern, URLResolver, path

from webapp.views import assistants

urlpatterns: list[URLPattern | URLResolver] = [
    path("b/<slug:slug>/assistants/", assistants.assistants, name="assistants"),
    path("b/<slug:slug>/assistants/<int:launch_id>/", assistants.launch, name="launch"),
    path("b/<slug:slug>/assistants/<int:launch_id>/cancel/", assistants.cancel, name="cancel_launch"),
    path("b/<slug:slug>/assistants/<int:launch_id>/resume/", assistants.resume, name="resume_launch"),
]
