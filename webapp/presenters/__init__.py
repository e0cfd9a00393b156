"""What pages show: boards, diffs, logs and test results."""
