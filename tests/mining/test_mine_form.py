import pytest

from evaluations.models import Benchmark
from evaluations.models.mining import MinedRepository
from evaluations.services.tasks import mining

pytestmark = pytest.mark.django_db

STORED = {"since": "v1", "paths": ["src", "lib"], "limit": 7, "accept": True, "every_hours": 6}


@pytest.fixture
def repository():
    benchmark = Benchmark.objects.create(slug="ours", name="Ours")
    return mining.set_up(benchmark, "tally", "https://example.invalid/tally.git", user=None, **STORED)


def stored():
    return MinedRepository.objects.values(*STORED).get(name="tally")


def as_shown(client, address):
    return {field.name: field.value() or "" for field in client.get(address).context["form"]}


def test_saving_the_form_as_it_came_changes_nothing(repository, admin_client):
    assert admin_client.post("/b/ours/mine/", as_shown(admin_client, "/b/ours/mine/")).status_code == 302
    assert stored() == STORED
    assert MinedRepository.objects.get().url == repository.url


def test_an_empty_field_clears_only_what_the_page_showed(repository, admin_client):
    blank = as_shown(admin_client, "/b/ours/mine/?repository=0")
    assert blank["repo"] == ""
    admin_client.post("/b/ours/mine/?repository=0", blank | {"repo": "tally", "limit": 9, "every_hours": 0})
    assert stored() == STORED | {"limit": 9}

    address = f"/b/ours/mine/?repository={repository.pk}"
    admin_client.post(
        address, as_shown(admin_client, address) | dict.fromkeys(STORED, "") | {"every_hours": 0}
    )
    assert stored() == {"since": "", "paths": [], "limit": 50, "accept": False, "every_hours": 0}
