from django.urls import URLPattern, URLResolver, path

from webapp.admin import site
from webapp.views import home, tasks

urlpatterns: list[URLPattern | URLResolver] = [
    path("", home.home, name="home"),
    path("b/<slug:slug>/", tasks.task_list, name="benchmark"),
    path("admin/", site.urls),
]
