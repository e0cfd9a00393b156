from django.urls import include, path

# ORS comes last: its clients need routes at the root, whose first part is a benchmark's slug.
AREAS = [
    "pages",
    "accounts",
    "boards",
    "evaluating",
    "datasets",
    "curating",
    "recipes",
    "chains",
    "assistants",
    "cleaning",
    "operations",
    "ors",
]

urlpatterns = [path("", include(f"webapp.urls.{area}")) for area in AREAS]
