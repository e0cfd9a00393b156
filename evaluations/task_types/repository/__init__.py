"""Task types that fix a real repository: agent, edit and autocomplete."""

AGENT_NAME, EDIT_NAME, AUTOCOMPLETE_NAME = "agent", "edit", "autocomplete"
