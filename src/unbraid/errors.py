"""The errors that unbraid raises on purpose. Each message names its cause in one sentence."""


class UnbraidError(Exception):
    """A failure that the user can act on. The command prints it with no traceback."""


class InputError(UnbraidError):
    """Chat, a data set or saved state cannot be read."""


class OutputError(UnbraidError):
    """A result cannot be written."""


class ModelError(UnbraidError):
    """A model is missing, damaged or from a newer format version."""


class DownloadError(ModelError):
    """A model's files could not be fetched from the model hub."""


class TrainingError(UnbraidError):
    """A recipe is wrong, or a run cannot start or go on."""
