from django.urls import URLPattern, URLResolver, path

from webapp.views import chains

urlpatterns: list[URLPattern | URLResolver] = [
    path("submissions/<int:submission_id>/chain/", chains.chain_page, name="chain"),
    path("tasks/<int:task_id>/assets.tar", chains.assets_file, name="chain_assets"),
]
