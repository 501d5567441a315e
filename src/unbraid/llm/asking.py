"""Get many stretches answered: side by side, never twice, and with every failure counted."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from multiprocessing.pool import ThreadPool

from unbraid.llm.answers import AnswerCache, Parents, parse_answer
from unbraid.llm.client import LanguageModel
from unbraid.llm.endpoint import Denied, NoAnswer, Unavailable
from unbraid.llm.prompt import Prompt
from unbraid.llm.stretches import Stretch
from unbraid.progress import report

logger = logging.getLogger("unbraid")

#: After so many requests in a row have found the server unavailable, no more are sent.
PATIENCE = 12


class Asker:
    """Asks one model for the answers that are not in its cache."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self._cache = model, AnswerCache(model.url, model.name)
        self._outages = 0

    def announce(self, stretches: Iterable[Stretch]) -> int:
        """Say how much text will be sent, and where. Return the number of stretches."""
        count = requests = messages = characters = 0
        for stretch in stretches:
            count += 1
            if self._cache.get(stretch.prompt) is None:
                requests += 1
                messages += len(stretch.prompt.asked)
                characters += len(stretch.prompt.chat)
        logger.info(
            f"sending {characters:,} characters of chat to %s in {requests:,} requests, to link "
            f"{messages:,} messages; {count - requests:,} more answers are cached",
            self._model.host,
        )
        return count

    def ask(self, stretches: Iterable[Stretch], count: int) -> Iterator[tuple[Stretch, Parents]]:
        """Yield those of the `count` stretches that get a good answer, and warn of the rest."""
        failures = Counter[str]()
        # Unlike an executor's, this pool's threads do not hold up Ctrl-C until the server answers.
        with ThreadPool(self._model.parallel) as pool:
            started = ((s, pool.apply_async(self._answer, (s.prompt,))) for s in stretches)
            running = deque(islice(started, 4 * self._model.parallel))
            for done in range(count):
                report("asking the language model", done / count)
                stretch, result = running.popleft()
                try:
                    yield stretch, result.get()
                except NoAnswer as failure:
                    failures[str(failure)] += 1
                running.extend(islice(started, 1))
        if failures:
            logger.warning(
                "%s of %s stretches got no usable answer, and stay as they were (%s); "
                "the same command asks for only those again",
                f"{failures.total():,}",
                f"{count:,}",
                ", ".join(f"{kind}: {n:,}" for kind, n in failures.most_common()),
            )

    def _answer(self, prompt: Prompt) -> Parents:
        if (parents := self._cache.get(prompt)) is not None:
            return parents
        if self._outages >= PATIENCE:
            raise NoAnswer("not sent after that")
        try:
            answer = self._model.complete(prompt)
        except Denied:
            self._outages = PATIENCE
            raise
        except NoAnswer as failure:
            self._outages = self._outages + 1 if isinstance(failure, Unavailable) else 0
            raise
        self._outages = 0
        try:
            parents = parse_answer(answer, prompt.asked)
        except ValueError as error:
            raise NoAnswer("malformed") from error
        self._cache.put(prompt, parents)
        return parents
