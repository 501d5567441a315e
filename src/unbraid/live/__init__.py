"""Live use: a session that links each message as it arrives, its store, and `is_for`."""

from unbraid.live.session import LiveThreader

__all__ = ["LiveThreader"]
