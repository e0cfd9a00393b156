from django.urls import path

from webapp.views import queue

urlpatterns = [
    path("healthz", queue.healthz, name="healthz"),
    path("queue/", queue.queue, name="queue"),
]
