"""Views find, delegate and answer."""
