"""Members of a benchmark, and clients that act as them."""

from django.test import Client


def member(benchmark, role, name=None):
    """A new user with the role in the benchmark, or an outsider for None."""
    from django.contrib.auth.models import User

    user = User.objects.create_user(name or (role.name.lower() if role else "outsider"))
    if role:
        benchmark.memberships.create(user=user, role=role)
    return user


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def with_token(user, tool=None, **options):
    from evaluations.services.people.accounts import create_token

    return Client(headers={"Authorization": f"Bearer {create_token(user, tool=tool)}"}, **options)
