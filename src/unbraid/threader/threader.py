"""The public way to thread chat."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Self

from unbraid.chat import Message
from unbraid.chat.identity import identify, without_links
from unbraid.chat.ledger import Ledger
from unbraid.errors import DownloadError
from unbraid.threader.folder import locate
from unbraid.threader.graph_cues import LOOKAHEAD
from unbraid.threader.live import LiveThreader
from unbraid.threader.model import Model, load_model
from unbraid.threader.resolver import Resolver
from unbraid.threader.state import Shelf
from unbraid.threader.stream import Stream

_CHUNK = 256

logger = logging.getLogger("unbraid")


class Threader:
    """Finds each message's parent, thread and addressee. Make one with `from_pretrained`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def from_pretrained(cls, model: str | os.PathLike[str] | None = None) -> Self:
        """Load `accurate`, `fast`, a model folder or a hub id.

        With no argument it loads `accurate`, or warns and loads `fast` if the sentence encoder
        that `accurate` needs cannot be downloaded.
        """
        if model is not None:
            return cls(load_model(locate(model)))
        try:
            return cls.from_pretrained("accurate")
        except DownloadError as error:
            logger.warning("using the 'fast' model: %s", error)
            return cls.from_pretrained("fast")

    def link(
        self,
        messages: Iterable[Message],
        *,
        lookahead: int | None = None,
        single_thread: bool = False,
        ignore_replies: bool = False,
    ) -> Iterator[Message]:
        """Yield a linked copy of each message, in order, lazily and in bounded memory.

        Args:
            lookahead: A link may depend on at most this many later messages of its channel. The
                default is all that the model can use: 16, or 0 if it has no second pass.
            single_thread: Give every message after a channel's first a parent.
            ignore_replies: Hide the platform's own replies and threads, which are otherwise kept.
        """
        if lookahead is not None and lookahead < 0:
            raise ValueError("lookahead must be 0 or more")
        config = self._model.config
        most = LOOKAHEAD if config.refine else 0
        stream = Stream(
            self._model,
            Resolver(config.decoding, Ledger()),
            Shelf(),
            lookahead=most if lookahead is None else min(lookahead, most),
            single=single_thread,
        )
        return _drain(
            stream, identify(map(without_links, messages) if ignore_replies else messages)
        )

    def live(
        self,
        *,
        state: str | os.PathLike[str] | None = None,
        speakers: Iterable[str] | Mapping[str, str] = (),
        single_thread: bool = False,
        max_channels: int = 256,
    ) -> LiveThreader:
        """Start linking messages as they arrive.

        Args:
            state: A file from `LiveThreader.save` to go on from.
            speakers: Who can be addressed before they have spoken, such as your bot: names, or
                names by speaker id.
            single_thread: As for `link`.
            max_channels: How many channels to remember.
        """
        if not isinstance(speakers, Mapping):
            speakers = {
                name: name for name in ([speakers] if isinstance(speakers, str) else speakers)
            }
        return LiveThreader(
            self._model,
            state=None if state is None else Path(state),
            single_thread=single_thread,
            speakers=[Message(name, "", speaker_id=who) for who, name in speakers.items()],
            max_channels=max_channels,
        )


def _drain(stream: Stream, messages: Iterator[Message]) -> Iterator[Message]:
    while True:
        chunk = list(islice(messages, _CHUNK))
        yield from stream.feed(chunk, last=len(chunk) < _CHUNK)
        if len(chunk) < _CHUNK:
            return
