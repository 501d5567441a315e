"""Train a linker on labels. `unbraid.tasks.links` exports it."""
