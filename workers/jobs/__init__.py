"""One module for each kind of run, and the registry that names them."""
