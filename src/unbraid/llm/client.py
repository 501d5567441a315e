"""One chat model: the settings that it takes, how much it can read, and its whole answers."""

import logging
import time
from contextlib import suppress
from typing import Any, NamedTuple

from unbraid.errors import ModelError
from unbraid.llm.endpoint import Endpoint, NoAnswer, Rejected, Unavailable
from unbraid.llm.prompt import Prompt
from unbraid.llm.stretches import LEAST_CONTEXT, TEMPLATE
from unbraid.settings import require

logger = logging.getLogger("unbraid")

# Hosted models turn down a request that allows a longer answer than they can write.
_ANSWER_TOKENS = 4_096
# Allowed once an answer has been cut off, as that of a model that thinks at length is.
_THINKING_TOKENS = 32_768
# No stretch is longer, whatever the context size.
_LONGEST_PROMPT = 32_768
# Some gateways report a made-up count, such as 0 or 1. No context is that small.
_LEAST_COUNT = 32
_TEST_GUIDE = "Answer in one word."
_RAISE_CONTEXT = "raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"


class _Reply(NamedTuple):
    """A completion. `prompt_tokens` is how many the server read, if it says."""

    text: str
    is_refused: bool
    is_cut_off: bool
    prompt_tokens: int | None


class LanguageModel:
    """A chat model on a server. Making one sends two test requests, with no chat in them.

    Args:
        url: The endpoint's base, as in `http://localhost:8080/v1`. A key, if it needs one, is
            taken from `$UNBRAID_LLM_KEY`.
        name: The model's name there.
        context_size: The tokens that a request and its answer may take together, thinking aside.
            It is lowered if the server is found to read fewer.
        parallel: How many requests run side by side.
        timeout: The most seconds that one answer may take, with all its tries.

    Raises:
        ModelError: If the address, the key or the name is wrong, or the server cannot answer.
    """

    def __init__(
        self,
        url: str,
        name: str,
        *,
        context_size: int = 8_192,
        parallel: int = 4,
        timeout: float = 300,
    ) -> None:
        require(context_size >= LEAST_CONTEXT, f"context_size must be {LEAST_CONTEXT} or more")
        require(parallel >= 1 and timeout > 0, "parallel and timeout must be above 0")
        self._endpoint, self._timeout = Endpoint(url), timeout
        self.url, self.name, self.host = url.rstrip("/"), name, self._endpoint.host
        self.context_size, self.parallel = context_size, parallel
        self._limit_name, self._sampling = "max_tokens", dict[str, Any](temperature=0)
        self._thinks_at_length = False
        self._find_settings()
        self._cut_at = self._find_cut()
        if self._cut_at is not None:
            reads = f"{self.host} reads only {self._cut_at:,} tokens of a prompt"
            if self._cut_at < LEAST_CONTEXT - TEMPLATE:
                raise ModelError(f"{reads}; {_RAISE_CONTEXT} to {context_size:,}")
            self.context_size = max(self._cut_at, LEAST_CONTEXT)
            logger.warning(
                "%s, so it gets shorter stretches; for better links, %s to %s",
                *(reads, _RAISE_CONTEXT, f"{context_size:,}"),
            )

    def complete(self, prompt: Prompt) -> str:
        """Return the model's whole answer to the whole prompt, or raise `NoAnswer`."""
        deadline = time.monotonic() + self._timeout

        def send(limit: int | None) -> _Reply:
            reply = self._send(prompt.guide, prompt.chat, limit, deadline)
            if reply.is_refused:
                raise NoAnswer("refused")
            if self._was_cut_short(prompt, reply.prompt_tokens):
                raise Unavailable(f"prompt cut short; lower --llm-context or {_RAISE_CONTEXT}")
            return reply

        if not self._thinks_at_length:
            reply = send(min(self.context_size - prompt.tokens - TEMPLATE, _ANSWER_TOKENS))
            if not reply.is_cut_off:
                return reply.text
        try:
            reply = send(_THINKING_TOKENS)
        except Rejected:
            reply = send(None)  # The server's own limit is then the highest that it takes.
        if reply.is_cut_off:
            raise Unavailable("cut off")
        self._thinks_at_length = True
        return reply.text

    def _was_cut_short(self, prompt: Prompt, n_read: int | None) -> bool:
        """Tell whether the server read up to its known cut, or less than a token for each word."""
        if n_read is None:
            return False
        is_at_cut = self._cut_at is not None and n_read >= self._cut_at
        return is_at_cut or n_read < len(prompt.chat.split())

    def _find_settings(self) -> None:
        """Send a short test. Any completion passes, as a thinking model's may hold no text."""
        deadline = time.monotonic() + self._timeout
        try:
            try:
                self._send(_TEST_GUIDE, "Ready?", 16, deadline)
            except Rejected:
                # Hosted reasoning models take no temperature, and name the limit differently.
                self._limit_name, self._sampling = "max_completion_tokens", {}
                self._send(_TEST_GUIDE, "Ready?", _ANSWER_TOKENS, deadline)
        except NoAnswer as failure:
            detail = " ".join("".join(filter(str.isprintable, failure.detail[:300])).split())
            problem = f"{failure} ({detail})" if detail else failure
            raise ModelError(f"cannot use {self.name!r} at {self.host}: {problem}") from failure

    def _find_cut(self) -> int | None:
        """Return how many tokens the server reads of a prompt that it cuts short, if it does.

        A stretch's count cannot show a small cut, since the server's tokenizer is not known. But a
        common word is one token in any tokenizer, so this test is one word, many times over.
        """
        n_words = min(self.context_size, _LONGEST_PROMPT) - 2 * TEMPLATE
        deadline = time.monotonic() + self._timeout
        # A server that turns a long prompt down does not cut it.
        with suppress(Rejected):
            try:
                n_read = self._send(_TEST_GUIDE, " there" * n_words, 16, deadline).prompt_tokens
            except Unavailable as failure:
                problem = f"{failure}, on a test of {n_words:,} tokens (see --llm-context)"
                raise ModelError(f"cannot use {self.name!r} at {self.host}: {problem}") from failure
            return n_read if n_read is not None and n_read < n_words else None
        return None

    def _send(self, system: str, user: str, limit: int | None, deadline: float) -> _Reply:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        request = {"model": self.name, "messages": messages, **self._sampling}
        if limit is not None:
            request[self._limit_name] = limit
        return _reply(self._endpoint.post(request, deadline))


def _reply(body: Any) -> _Reply:
    """Read a completion's JSON. Thinking that has a field or a part of its own is left out."""
    try:
        choice, n_read = body["choices"][0], (body.get("usage") or {}).get("prompt_tokens") or 0
        content, finish = choice["message"].get("content") or "", choice.get("finish_reason")
        if not isinstance(content, str):
            content = "\n".join(part["text"] for part in content if part["type"] == "text")
        is_refused = finish == "content_filter" or bool(choice["message"].get("refusal"))
        return _Reply(
            content, is_refused, finish == "length", n_read if n_read >= _LEAST_COUNT else None
        )
    except (AttributeError, LookupError, TypeError) as error:
        raise Unavailable("not a chat completion (most addresses end in /v1)") from error
