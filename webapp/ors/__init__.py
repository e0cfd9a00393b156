"""The Open Reward Standard over HTTP: each benchmark is an environment."""
