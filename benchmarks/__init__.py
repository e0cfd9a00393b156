"""Measurements and drills. They print ratios from one run, and are not tests."""
