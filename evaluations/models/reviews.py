"""What people did to a submission."""
