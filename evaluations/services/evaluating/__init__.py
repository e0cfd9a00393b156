"""A person's work on tasks: workspaces, drafts, worklists and pilots."""
