from django.urls import path

from webapp.views import git, tools, worklists, workspaces

WORKSPACE = "tasks/<int:task_id>/workspace/<int:number>/"
GIT = "git/<str:secret>/<str:folder>.git/"

urlpatterns = [
    path("tools/", tools.tool_list, name="tools"),
    path("tools/<int:tool_id>/", tools.edit_tool, name="edit_tool"),
    path("b/<slug:slug>/evaluate/", worklists.evaluate, name="evaluate"),
    path("b/<slug:slug>/evaluate/next/", worklists.next_task, name="next_task"),
    path("b/<slug:slug>/evaluate/pilot/", worklists.pilot, name="pilot"),
    path("b/<slug:slug>/evaluate/recent/<int:tool_id>/", worklists.recent, name="recent_verdicts"),
    path("tasks/<int:task_id>/workspace/", workspaces.start, name="workspace"),
    path(WORKSPACE, workspaces.show, name="open_workspace"),
    path(WORKSPACE + "draft/", workspaces.poll_draft, name="draft"),
    path(WORKSPACE + "upload/", workspaces.upload, name="upload_draft"),
    path(WORKSPACE + "confirm/", workspaces.confirm, name="confirm_draft"),
    path(WORKSPACE + "skip/", workspaces.skip, name="skip_task"),
    path(WORKSPACE + "revoke/", workspaces.revoke, name="revoke_clone_url"),
    path(WORKSPACE + "release/", worklists.release, name="release_task"),
    path(WORKSPACE + "zip/", workspaces.download, name="workspace_zip"),
    path(GIT + "info/refs", git.refs, name="git_refs"),
    path(GIT + "git-upload-pack", git.upload_pack, name="git_fetch"),
    path(GIT + "git-receive-pack", git.receive_pack, name="git_push"),
]
