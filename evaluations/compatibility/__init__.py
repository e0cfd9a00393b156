"""Keeps the Python names of earlier releases working. Goldrun's own code uses none of them."""
