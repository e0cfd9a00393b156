"""Reading test results from report files and console text."""
