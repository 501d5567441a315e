"""Untangle group chat: which message answers which, who is addressed, and what the threads are.

threader = unbraid.Threader.from_pretrained("accurate")
for message in threader.link(unbraid.read("export.zip")):
    print(message.thread, message.reply_to, message.addressee)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unbraid.chat import Message
from unbraid.errors import InputError, ModelError, OutputError, UnbraidError

if TYPE_CHECKING:
    from unbraid.live import LiveThreader
    from unbraid.readers import read
    from unbraid.threader import Threader
    from unbraid.writers import write

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "LiveThreader",
    "Message",
    "ModelError",
    "OutputError",
    "Threader",
    "UnbraidError",
    "read",
    "write",
]

# Imported on first use, so that `unbraid --help` does not wait for numpy.
_HOMES = {"read": "readers", "write": "writers", "Threader": "threader", "LiveThreader": "live"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unbraid' has no attribute {name!r}")
    return getattr(import_module(f"unbraid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
