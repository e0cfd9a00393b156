"""Assets, git mirrors, logs and backups."""
