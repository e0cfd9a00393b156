"""How a repository is installed, built and tested."""
