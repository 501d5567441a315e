"""Untangle group chat."""
