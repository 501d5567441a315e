"""Three ways to train a linker, a package each, and the modules that they share."""
