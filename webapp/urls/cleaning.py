from django.urls import path

from webapp.views import benchmark_settings, tool_merging, undoing

urlpatterns = [
    path("history/", benchmark_settings.history, name="history"),
    path("b/<slug:slug>/settings/", benchmark_settings.settings_page, name="benchmark_settings"),
    path("b/<slug:slug>/settings/archive/", benchmark_settings.archive, name="archive_benchmark"),
    path("b/<slug:slug>/settings/delete/", benchmark_settings.delete, name="delete_benchmark"),
    path("b/<slug:slug>/reported/imports/<int:import_id>/undo/", undoing.undo_import, name="undo_import"),
    path("b/<slug:slug>/reported/<int:score_id>/remove/", undoing.remove_score, name="remove_score"),
    path(
        "b/<slug:slug>/mine/repositories/<int:repository_id>/remove/",
        undoing.remove_repository,
        name="remove_repository",
    ),
    path("b/<slug:slug>/releases/<int:release_id>/", undoing.release_page, name="change_release"),
    path("tools/<int:tool_id>/merge/", tool_merging.merge, name="merge_tool"),
    path("tools/<int:tool_id>/delete/", tool_merging.delete, name="delete_tool"),
]
