"""Task types that fix a real repository: agent, edit and autocomplete."""
