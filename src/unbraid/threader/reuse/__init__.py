"""Thread a grown chat again, and run the model only on what is new."""

from unbraid.threader.reuse.notes import open_notes
from unbraid.threader.reuse.plan import Reuse

__all__ = ["Reuse", "open_notes"]
