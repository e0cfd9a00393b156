"""Task types that fix a real repository: agent, edit and autocomplete."""

AGENT_NAME, EDIT_NAME, AUTOCOMPLETE_NAME = "agent", "edit", "autocomplete"

# As an autocomplete record's `data`, this has validating try wrong code in each of its gaps.
CHECKED_GAPS = {"check_gaps": True}
GAPS_ROLE = "gaps"  # Of the reference run that does so.
UNTESTED_GAPS = "untested_gaps"  # In that run's `Outcome.data`: the gaps, by index, that no test noticed.
