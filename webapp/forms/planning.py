"""What a plan is asked for, in points and percent as people say them."""

from django import forms

from evaluations.scoring.planning import SMALLEST_GAP

USUAL_GAP_POINTS = 15


class PlanForm(forms.Form):
    gap = forms.FloatField(
        label="Gap in points",
        min_value=SMALLEST_GAP * 100,
        max_value=100,
        help_text="The lead that you want to find. 60% against 45% is 15 points.",
    )
    disagreement = forms.FloatField(
        label="% solved by one alone",
        required=False,
        help_text="The share of tasks that just one of the two tools solves.",
        min_value=SMALLEST_GAP * 100,
        max_value=100,
    )

    def clean(self) -> None:
        gap, disagreement = self.cleaned_data.get("gap"), self.cleaned_data.get("disagreement")
        if gap and disagreement and disagreement < gap:
            self.add_error(
                "disagreement", "A tool leads only by tasks that it alone solves, so give at least the gap."
            )

    def shares(self) -> tuple[float, float | None]:
        disagreement = self.cleaned_data["disagreement"]
        return self.cleaned_data["gap"] / 100, disagreement and disagreement / 100
