"""The fault drill, which `make drill` runs."""
