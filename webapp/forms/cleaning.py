from django import forms

from webapp.forms.datasets import LongText


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=200)
    slug = forms.SlugField(
        max_length=80, help_text="Its short name in addresses and commands. The old one keeps working."
    )
    description = LongText(3, required=False)


class ReleaseForm(forms.Form):
    note = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Shown wherever its figures are: on its pages, in its exports and on its static site.",
    )
    withdrawal = forms.CharField(
        label="Withdraw it, for this reason",
        required=False,
        max_length=2000,
        help_text="Its links go on working, and say that it was withdrawn. Clear this to reinstate it.",
    )
