"""What the leaderboard pages, their exports and the static site share."""
