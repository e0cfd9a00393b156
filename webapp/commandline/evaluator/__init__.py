"""`prepare`, `generate-patch` and `test`. Against a server they need no Django, and they run on Windows."""
