"""Function tasks, and the program that grades them inside the sandbox."""

FUNCTION_NAME = "function"
