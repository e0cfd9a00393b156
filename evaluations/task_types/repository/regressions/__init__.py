"""The wider suite: the tests of a repository beyond those that a task brings."""
