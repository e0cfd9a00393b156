"""Made-up blind reviews, so that the sample's board can show them. Nobody gave these answers."""

REVIEWERS = ("Sample reviewer 1", "Sample reviewer 2")

# By tool, with "" for gold: the two reviewers' reasons, taken in turn for its patches.
REASONS = {
    "": [("good", "good"), ("good", "nits"), ("nits", "good"), ("good", "conventions")],
    "sample-careful": [("good", "nits"), ("nits", "good"), ("nits", "quality")],
    "sample-quick": [("nits", "risky"), ("good", "nits"), ("wrong", "risky")],
    "sample-sloppy": [("scope", "quality"), ("nits", "scope")],
}
