"""Accounts, roles and tools, and who may see and do what."""
