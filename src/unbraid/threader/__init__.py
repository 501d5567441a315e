"""Streaming: windows over each channel, resolving, reuse and workers."""

from unbraid.threader.threader import Threader

__all__ = ["Threader"]
