"""Adapt a linker to one community's chat. `unbraid.adapting` exports it."""
