"""Building snapshots, sharing their installs and keeping them within the disk budget."""
