"""One stream of messages in, links out. `stream` is the place to start reading."""

from unbraid.threader.threader import Threader

__all__ = ["Threader"]
