"""The public way to thread chat."""

import hashlib
import os
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from unbraid.chat import Message
from unbraid.chat.identity import identify
from unbraid.chat.store import DiskCache
from unbraid.models.embedders import BUILT_IN, n_cores
from unbraid.models.runner import Model
from unbraid.threader import workers
from unbraid.threader.helper import helped
from unbraid.threader.idle import IdleChannels
from unbraid.threader.options import Duration, LinkOptions, link_options
from unbraid.threader.origin import ModelOrigin
from unbraid.threader.resolver import Resolver
from unbraid.threader.reuse import Reuse
from unbraid.threader.reuse_file import open_reuse_file
from unbraid.threader.spread import Spread
from unbraid.threader.stream import Slot, Stream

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
        """Load `accurate`, which is the default, `fast`, a model folder or a hub id.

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
    ) -> Generator[Message, None, None]:
        """Yield a linked copy of each message, in order, lazily and in bounded memory.

        Args:
            lookahead: A link may depend on at most this many later messages of its channel. The
                default is all that the model can use: 16, or 0 if it has no second pass.
            single_thread: Give every message after a channel's first a parent.
            ignore_replies: Hide the platform's own replies and threads, which are otherwise kept.
            jobs: Above 1, share the channels among so many other processes, with the same result.
                They import the main script, which therefore needs `if __name__ == "__main__":`.
                With None, as in the command, the chat's length decides how to use a second core,
                and so 8,192 messages are pulled before the first is yielded.
            reuse: A file to keep notes in. With those of an earlier run, the model sees only
                what is new. All the messages are then pulled before the first is yielded.
            max_gap: No inferred link crosses a longer silence: seconds, or text such as `3d`.
            min_confidence: A message whose likeliest thread is less probable starts its own.
            infer: If false, keep the platform's structure alone. A message that has none is a
                thread of its own.
            skip: Leave out `bots`, `system` lines, or both.
        """
        options = link_options(single_thread, max_gap, min_confidence, infer, skip)
        if lookahead is not None and lookahead < 0:
            raise ValueError("lookahead must be 0 or more")
        if jobs is not None and jobs < 1:
            raise ValueError("jobs must be 1 or more")
        config = self._model.config
        most = config.lookahead
        lookahead = most if lookahead is None else min(lookahead, most)
        notes = Path(reuse) if reuse is not None and infer else None
        skips = options.skips if options.skip else None
        messages = identify(messages, ignore_replies=ignore_replies, skips=skips)
        is_transformer = bool(config.tokens) or config.backbone not in BUILT_IN
        here = partial(self._link, reuse=notes, lookahead=lookahead, options=options)
        if jobs is None and self._origin and not is_transformer and n_cores() > 1:
            crew = helped(self._model, partial(self._origin.load, threads=1))
            if infer and not notes:
                share = partial(_link_share, self._origin, lookahead, options)
                return Spread(messages, share, 2, if_short=partial(here, crew=crew))
        elif jobs is None or jobs == 1:
            crew = workers.threaded(self._model)
        elif not self._origin:
            raise ValueError("jobs needs a threader from `from_pretrained`")
        elif notes or (infer and is_transformer):
            # Notes have one writer. A transformer is nearly all of the work, and so is better
            # shared by the batch, which spreads a single channel too.
            crew = workers.processes(partial(self._origin.load, threads=1), jobs)
        else:
            return Spread(messages, partial(_link_share, self._origin, lookahead, options), jobs)
        return here(messages, crew)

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
        self,
        messages: Iterator[Message],
        crew: AbstractContextManager[workers.Workers],
        reuse: Path | None,
        *,
        lookahead: int,
        options: LinkOptions,
    ) -> Generator[Message, None, None]:
        config = self._model.config
        resolver, idle = Resolver(config.decoding, DiskCache(), options), IdleChannels()
        with ExitStack() as stack:
            hired = stack.enter_context(crew)
            stream = Stream(config, hired, resolver, idle, lookahead=lookahead, options=options)
            if reuse is None:
                slots = stream.link(map(Slot, messages))
            else:
                # Limits that are not set add nothing, so that older notes still match.
                limits = options.max_gap, options.min_confidence
                limited = limits if limits != (None, 0) else ()
                settings = ascii((self._fingerprint(), lookahead, options.single_thread, *limited))
                notes = stack.enter_context(open_reuse_file(reuse, settings))
                sees_bots = "bot" in config.features.history_cues
                reusing = Reuse(notes, resolver, idle, lookahead=lookahead, sees_bots=sees_bots)
                slots = reusing.link(messages, stream)
            for slot in slots:
                yield slot.message

    def _fingerprint(self) -> str:
        """Tell models apart. A sample vector stands for a sentence encoder from outside."""
        config = self._model.config
        if config.format_version > 1 and config.vectors in BUILT_IN:
            # A vector's last bits vary with the processor, and would tie notes to one machine.
            return str(asdict(config))
        sample = ["Does anyone know why the printer says that it is offline?"]
        vectors = hashlib.sha256(self._model.encode(sample, sample).vectors.tobytes()).hexdigest()
        # Reuse notes of the first release were sealed with its version and the config's repr.
        settings = f"0.1.0 {config}" if config.format_version == 1 else asdict(config)
        return f"{settings} {vectors}"


def _link_share(
    origin: ModelOrigin,
    lookahead: int,
    options: LinkOptions,
    messages: Iterator[Message],
    has_spare_core: Callable[[], bool],
) -> Iterator[Message]:
    """In a worker process, link the channels that it is sent."""
    load = partial(origin.load, threads=1)
    crew = helped(model := load(), load, wanted=has_spare_core)
    return Threader(model)._link(messages, crew, None, lookahead=lookahead, options=options)
