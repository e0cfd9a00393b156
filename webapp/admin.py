"""Django's admin: a view of the database for administrators."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from evaluations.models import (
    Benchmark,
    Membership,
    Run,
    Step,
    Submission,
    Task,
    Tool,
    Validation,
    Version,
    Worker,
)
from evaluations.services.cleaning import benchmark_settings
from evaluations.services.people import permissions
from evaluations.services.people.tools import save_tool
from webapp.forms.evaluating import ToolForm
from workers.process import pruning


class Site(admin.AdminSite):
    site_header = site_title = "Goldrun database"
    index_title = "Tables"

    def has_permission(self, request: HttpRequest) -> bool:
        return permissions.may_administer(request.user)

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """There is one sign-in page."""
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("This needs an administrator.")
        return redirect_to_login(request.GET.get("next", "/admin/"))


site = Site()
site.register(User, UserAdmin)


class Evidence(admin.ModelAdmin):
    """Rows that results rest on. They change through Goldrun's own pages, which keep a history."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Deleting a benchmark asks this of all that it holds.
        match = request.resolver_match
        return bool(match and (match.url_name or "").startswith("evaluations_benchmark_"))


class MembershipInline(admin.TabularInline):
    model = Membership
    extra = 0


@admin.register(Benchmark, site=site)
class BenchmarkAdmin(admin.ModelAdmin):
    list_display = ["name", "slug", "public", "created_at"]
    search_fields = ["name", "slug"]
    readonly_fields = ["config"]
    inlines = [MembershipInline]

    def save_model(self, request: HttpRequest, obj: Benchmark, form: Any, change: bool) -> None:
        """Writing the whole row would undo a benchmark.toml that was saved since it was read."""
        recorded = {name: getattr(obj, name) for name in ("name", "description") if name in form.changed_data}
        obj.save(update_fields=set(form.changed_data) - set(recorded) if change else None)
        if change:
            benchmark_settings.change(obj, cast(User, request.user), **recorded)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """The benchmark's Settings page changes a slug, and keeps the old one working."""
        return [*self.readonly_fields, *(["slug"] if obj else [])]

    def delete_model(self, request: HttpRequest, obj: Benchmark) -> None:
        pruning.delete_benchmark(obj, cast(User, request.user))

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for benchmark in queryset:
            self.delete_model(request, benchmark)


@admin.register(Tool, site=site)
class ToolAdmin(admin.ModelAdmin):
    list_display = ["name", "model", "version", "mode", "cutoff"]
    search_fields = ["name", "model"]
    form = ToolForm

    def save_model(self, request: HttpRequest, obj: Tool, form: Any, change: bool) -> None:
        save_tool(obj)


@admin.register(Task, site=site)
class TaskAdmin(Evidence):
    list_display = ["key", "task_type", "benchmark", "state", "date"]
    list_filter = ["benchmark", "task_type", "state"]
    search_fields = ["key", "title"]


@admin.register(Version, site=site)
class VersionAdmin(Evidence):
    list_display = ["task", "number", "created_at"]
    search_fields = ["task__key"]


@admin.register(Validation, site=site)
class ValidationAdmin(Evidence):
    list_display = ["id", "version", "state", "finished_at"]
    list_filter = ["state"]


@admin.register(Submission, site=site)
class SubmissionAdmin(Evidence):
    list_display = ["id", "task", "tool", "attempt", "verdict", "counted", "created_at"]
    list_filter = ["task__benchmark", "verdict", "counted", "tool"]
    search_fields = ["task__key"]


@admin.register(Run, site=site)
class RunAdmin(Evidence):
    list_display = ["id", "kind", "benchmark", "status", "verdict", "worker", "created_at"]
    list_filter = ["benchmark", "kind", "status", "verdict"]
    exclude = ["lease"]


@admin.register(Step, site=site)
class StepAdmin(Evidence):
    list_display = ["id", "run", "name", "exit_code", "size", "started_at"]

    def view_on_site(self, step: Step) -> str:
        return f"{step.run.get_absolute_url()}?tab=logs"


@admin.register(Worker, site=site)
class WorkerAdmin(Evidence):
    list_display = ["name", "host", "slots", "sandbox", "seen_at"]
