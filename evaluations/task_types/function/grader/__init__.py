"""The program that grades a function task inside the sandbox.

Its source is sent with every run, so it uses the standard library alone, imports its siblings by
relative name, and works on Python 3.9 and later. It starts once per sample: keep its imports light.
"""
