"""Function tasks, and the program that grades them inside the sandbox."""
