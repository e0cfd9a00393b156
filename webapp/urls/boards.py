from django.urls import path

from webapp.views import blind_review, board_evidence, leaderboards, planning

BOARD = "b/<slug:slug>/leaderboards/<slug:task_type>/"

urlpatterns = [
    path("b/<slug:slug>/leaderboards/", leaderboards.overview, name="leaderboards"),
    path("b/<slug:slug>/leaderboards/site.zip", leaderboards.site, name="board_site"),
    path("b/<slug:slug>/releases/", leaderboards.freeze_release, name="freeze_release"),
    path("b/<slug:slug>/blind/", blind_review.start, name="blind_review"),
    path("b/<slug:slug>/blind/answers/", blind_review.findings, name="blind_findings"),
    path("b/<slug:slug>/blind/<uuid:key>/", blind_review.patch, name="blind_patch"),
    path("b/<slug:slug>/plan/", planning.plan, name="plan"),
    path(BOARD + "report/", leaderboards.report, name="board_report"),
    path(BOARD, leaderboards.leaderboard, name="leaderboard"),
    path(BOARD + "charts/", leaderboards.chart_page, name="board_charts"),
    path(BOARD + "tasks/", board_evidence.matrix, name="board_matrix"),
    path(BOARD + "compare/", board_evidence.head_to_head, name="compare"),
    path(BOARD + "tools/<int:tool_id>/", board_evidence.tool_results, name="board_tool"),
]
