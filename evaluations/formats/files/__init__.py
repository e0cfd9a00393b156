"""What every format is carried in: archives, downloads, rows and fields."""
