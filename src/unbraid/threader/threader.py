"""The public way to thread chat."""

import os
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from unbraid.chat import Message
from unbraid.chat.corrections import taken_apart
from unbraid.chat.identity import identify
from unbraid.chat.store import DiskCache
from unbraid.models.embedders import n_cores
from unbraid.models.runner import Model
from unbraid.settings import require
from unbraid.threader.batching import Slot
from unbraid.threader.channel import IdleChannels
from unbraid.threader.options import Duration, LinkOptions, link_options
from unbraid.threader.origin import ModelOrigin
from unbraid.threader.parallel import Pool
from unbraid.threader.resolver import Resolver
from unbraid.threader.reuse import Reuse, open_notes
from unbraid.threader.stream import Stream

if TYPE_CHECKING:
    from unbraid.live import LiveThreader


class Threader:
    """Finds each message's parent, thread and addressee. Make one with `from_pretrained`.

    Its pickle holds no weights: it names the model, which is loaded again where it is opened.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._origin: ModelOrigin | None = None

    @classmethod
    def from_pretrained(
        cls, model: str | os.PathLike[str] | None = None, *, device: str = "cpu"
    ) -> Self:
        """Load `fast`, `accurate`, which is the default, `best`, a model folder or a hub id.

        Args:
            device: `cpu`, or `cuda` with a build of ONNX Runtime that has it (of torch, for a
                `token` model).
        """
        origin = ModelOrigin.find("accurate" if model is None else model, device)
        threader = cls(origin.load())
        threader._origin = origin
        return threader

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None} if self._origin else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._origin:
            self._model = self._origin.load()

    def link(
        self,
        messages: Iterable[Message],
        *,
        lookahead: int | None = None,
        single_thread: bool = False,
        ignore_replies: bool = False,
        jobs: int | None = 1,
        reuse: str | os.PathLike[str] | None = None,
        max_gap: Duration | None = None,
        min_confidence: float = 0.0,
        infer: bool = True,
        skip: str | Collection[str] = (),
        vectors: bool = False,
    ) -> Generator[Message, None, None]:
        """Yield a linked copy of each message, in order, lazily and in bounded memory.

        Args:
            lookahead: A link may depend on at most this many later messages of its channel. The
                default is all that the model can use: 16, or 0 if it has no second pass.
            single_thread: Give every message after a channel's first a parent.
            ignore_replies: Hide the platform's own replies and threads, which are otherwise kept.
            jobs: How many processes share the work, this one among them, with the same result.
                None, as in the command, means two if there is a second core.
            reuse: A file to keep notes in. With those of an earlier run, the model sees only
                what is new. All the messages are then pulled before the first is yielded.
            max_gap: No inferred link crosses a longer silence: seconds, or text such as `3d`.
            min_confidence: A message whose likeliest thread is less probable starts its own.
            infer: If false, keep the platform's structure alone. A message that has none is a
                thread of its own.
            skip: Leave out `bots`, `system` lines, or both.
            vectors: Give each message that the model reads its `embedding`. A model with the
                shipped transformer always does, so that questions and search reuse that work.
        """
        options = link_options(single_thread, max_gap, min_confidence, infer, skip)
        require(lookahead is None or lookahead >= 0, "lookahead must be 0 or more")
        most = self._model.config.lookahead
        lookahead = most if lookahead is None else min(lookahead, most)
        options = replace(options, lookahead=lookahead, vectors=vectors)
        if jobs is None:
            jobs = min(n_cores(), 2) if self._origin else 1
        require(jobs >= 1, "jobs must be 1 or more")
        require(jobs == 1 or bool(self._origin), "jobs needs a threader from `from_pretrained`")
        skips = options.skips if options.skip else None
        messages, corrections = taken_apart(messages)
        messages = identify(messages, ignore_replies=ignore_replies, skips=skips)
        linked = self._link(messages, options, jobs, Path(reuse) if reuse and infer else None)
        return corrections.applied(linked) if corrections else linked

    def live(
        self,
        *,
        state: str | os.PathLike[str] | None = None,
        durable: bool = False,
        speakers: Iterable[str] | Mapping[str, str | Iterable[str]] = (),
        single_thread: bool = False,
        max_channels: int = 256,
        max_gap: Duration | None = None,
        min_confidence: float = 0.0,
        infer: bool = True,
        skip: str | Collection[str] = (),
    ) -> "LiveThreader":
        """Start linking messages as they arrive.

        Args:
            state: A file of saved state to go on from.
            durable: Write every change to `state` before answering. It is made if it is missing.
            speakers: Who can be addressed before they have spoken, such as your bot: names, or by
                speaker id a name or several.
            single_thread, max_gap, min_confidence, infer, skip: As for `link`.
            max_channels: How many channels to keep in memory. The others wait on disk.
        """
        # Live use is built on this package, so it cannot be imported at the top.
        from unbraid.live import LiveThreader

        return LiveThreader(
            self._model,
            state=None if state is None else Path(state),
            options=link_options(single_thread, max_gap, min_confidence, infer, skip),
            durable=durable,
            speakers=speakers,
            max_channels=max_channels,
        )

    def _link(
        self, messages: Iterator[Message], options: LinkOptions, jobs: int, reuse: Path | None
    ) -> Generator[Message, None, None]:
        model, channels = self._model, IdleChannels()
        resolver = Resolver(model.config.decoding, DiskCache(), options)
        with ExitStack() as stack:
            pool = stack.enter_context(closing(Pool(model, self._origin, jobs)))
            stream = Stream(model, resolver, channels, options, pool)
            if reuse:
                notes = stack.enter_context(open_notes(reuse, model, options))
                slots = Reuse(notes, channels, options.lookahead).link(messages, stream)
            else:
                slots = stream.link(map(Slot, messages))
            for slot in slots:
                yield slot.message
