#!/usr/bin/env python
"""Django's usual entry point; the same as the `goldrun` command."""

from webapp.commandline.main import main

if __name__ == "__main__":
    main()
