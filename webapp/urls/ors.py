from django.urls import URLPattern, URLResolver, path

from webapp.ors import listing, playing

OF_THE_SERVER = {
    "health": listing.health,
    "version": listing.server_version,
    "list_environments": listing.list_environments,
    "create_session": playing.create_session,
    "create": playing.create,
    "ping": playing.ping,
    "delete": playing.delete,
    "delete_session": playing.delete,
}
OF_AN_ENVIRONMENT = {
    "splits": listing.splits,
    "tools": listing.tools,
    "tasks": listing.tasks,
    "task_range": listing.tasks,
    "num_tasks": listing.num_tasks,
    "task": listing.task,
    "prompt": playing.prompt,
    "task_tools": playing.task_tools,
    "call": playing.call,
}

# The openreward client leaves the environment out of the path, and names it in a header.
urlpatterns: list[URLPattern | URLResolver] = [
    *(path(name, view) for name, view in (OF_THE_SERVER | OF_AN_ENVIRONMENT).items()),
    *(path(f"<slug:environment>/{name}", view) for name, view in OF_AN_ENVIRONMENT.items()),
]
