from django.urls import URLPattern, URLResolver, path

from webapp.views import datasets, mining

urlpatterns: list[URLPattern | URLResolver] = [
    path("new/", datasets.new_benchmark, name="new_benchmark"),
    path("b/<slug:slug>/import/", datasets.import_files, name="import"),
    path("b/<slug:slug>/import/<int:run_id>/", datasets.import_run, name="import_run"),
    path("b/<slug:slug>/import/<int:run_id>/progress/", datasets.progress, name="import_progress"),
    path("b/<slug:slug>/reported/", datasets.reported_scores, name="reported"),
    path("b/<slug:slug>/export/", datasets.export, name="export"),
    path("b/<slug:slug>/mine/", mining.mine, name="mine"),
    path("b/<slug:slug>/mine/repositories/<int:repository_id>/", mining.mine_again, name="mine_again"),
    path(
        "b/<slug:slug>/mine/repositories/<int:repository_id>/progress/",
        mining.progress,
        name="mining_progress",
    ),
    path("b/<slug:slug>/mine/candidates/", mining.decide, name="decide_candidates"),
    path("b/<slug:slug>/mine/candidates/<int:candidate_id>/", mining.candidate, name="candidate"),
]
