"""Invitations, sign-in links and API tokens."""
