"""Everything that changes the database, shared by pages, the API, commands and jobs."""
