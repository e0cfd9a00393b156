from django.urls import URLPattern, URLResolver, path

from webapp.api.root import api
from webapp.views import accounts, members

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/", api.urls),
    path("sign-in/", accounts.sign_in, name="sign_in"),
    path("sign-in/<slug:secret>/", accounts.sign_in_link, name="sign_in_link"),
    path("sign-out/", accounts.sign_out, name="sign_out"),
    path("account/", accounts.account, name="account"),
    path("account/tokens/<int:token_id>/revoke/", accounts.revoke_token, name="revoke_token"),
    path("invitations/<slug:secret>/", members.invitation, name="invitation"),
    path("b/<slug:slug>/members/", members.members, name="members"),
    path("b/<slug:slug>/members/<int:user_id>/", members.change_role, name="change_role"),
    path("b/<slug:slug>/members/visibility/", members.visibility, name="visibility"),
    path(
        "b/<slug:slug>/members/invitations/<int:invitation_id>/revoke/",
        members.revoke_invitation,
        name="revoke_invitation",
    ),
]
