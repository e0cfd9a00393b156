"""The JSON API. docs/api.md introduces it, and /api/docs lists every route."""
