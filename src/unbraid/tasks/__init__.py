"""One package or module for each task."""
