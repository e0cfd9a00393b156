from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm

from evaluations.models import Role, Tool


class NewAccountForm(UserCreationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        self.fields["password1"].help_text = "At least 10 characters."
        self.fields["password2"].help_text = ""


class TokenForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Where you will use it, such as “laptop”.")
    tool = forms.ModelChoiceField(
        Tool.objects.none(),
        required=False,
        empty_label="Any tool",
        help_text="A token for one tool can hand in work for that tool alone.",
    )


class InvitationForm(forms.Form):
    note = forms.CharField(label="For whom", max_length=200, required=False)
    role = forms.TypedChoiceField(choices=Role.choices, coerce=int, initial=Role.EVALUATOR)


class RoleForm(forms.Form):
    """An empty role removes the member."""

    role = forms.TypedChoiceField(choices=Role.choices, coerce=int, required=False, empty_value=None)
