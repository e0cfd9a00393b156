"""Made-up blind reviews, costs and instructions, so that the sample's pages can show them."""

from evaluations.setups import Setup

REVIEWERS = ("Sample reviewer 1", "Sample reviewer 2")

# By tool, with "" for gold: the two reviewers' reasons, taken in turn for its patches.
REASONS = {
    "": [("good", "good"), ("good", "nits"), ("nits", "good"), ("good", "conventions")],
    "sample-careful": [("good", "nits"), ("nits", "good"), ("nits", "quality")],
    "sample-quick": [("nits", "risky"), ("good", "nits"), ("wrong", "risky")],
    "sample-sloppy": [("scope", "quality"), ("nits", "scope")],
}

# By tool: the dollars and seconds of an attempt.
SPENDING = {"sample-careful": (0.9, 420), "sample-quick": (0.2, 90), "sample-sloppy": (0.3, 150)}

SETUPS = {
    "sample-careful": Setup(
        {"AGENTS.md": "Run the tests before you finish.\n"}, "", {"reasoning_effort": "high"}
    ),
    "sample-quick": Setup({}, "Make the smallest change that works.", {"reasoning_effort": "low"}),
}
