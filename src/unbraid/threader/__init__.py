"""Run time: cues, sentence vectors, windows, the ONNX session and the shipped models."""

from unbraid.threader.live import LiveThreader
from unbraid.threader.threader import Threader

__all__ = ["LiveThreader", "Threader"]
