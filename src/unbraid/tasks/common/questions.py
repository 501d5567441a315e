"""What `qa` is, whichever model reads: its examples, scores and rules, and searching a chat."""

from collections.abc import Iterable, Sequence
from statistics import mean
from typing import Any

from unbraid import metrics
from unbraid.chat import Message
from unbraid.chat.words import split_words
from unbraid.datasets import LabelledChannel
from unbraid.datasets.labelled import Question
from unbraid.errors import InputError
from unbraid.features.config import FeatureConfig
from unbraid.search import Index
from unbraid.tasks.common.corpus import TaskCorpus
from unbraid.tasks.common.examples import Example
from unbraid.tasks.common.passages import found_passages, indexed
from unbraid.tasks.common.task import Record, Scores, TokenTask, TrainSplit

# Chosen on the dev questions of `benchmarks/qa_quality.py`.
_LEAST_CONFIDENCE = 0.05
_ASKS_WHO = {"who", "who's", "whom", "whose", "person", "people", "user", "member", "name"}
_SHOWN = "channel", "id", "speaker", "speaker_id", "time", "text", "thread"


class QuestionTask(TokenTask):
    """Messages are read as `speaker: text`.

    An example's `detail` is the question's text, and its gold the whole `Question`. A record has
    the `answer`, which is empty if there is none, its `message`'s id, and a `confidence`.
    """

    chosen_by = "f1"
    needs = "questions, as Molweni's QA layout has"
    #: About how much it reads as one message, and at once.
    piece_chars, passage_chars = 160, 900

    @classmethod
    def read_corpus(
        cls,
        channels: Sequence[LabelledChannel],
        features: FeatureConfig,
        extras: Iterable[str] = (),
    ) -> TaskCorpus:
        questions = (question.text for channel in channels for question in channel.questions)
        corpus = super().read_corpus(channels, features, questions)
        for row in range(len(corpus.texts) - len(corpus.extras)):
            corpus.texts[row] = f"{corpus.messages[row].speaker}: {corpus.texts[row]}"
        return corpus

    def examples(self, corpus: TaskCorpus) -> list[Example]:
        length = self.config.length - 1  # The question takes a slot.
        return [
            Example(corpus.window(max(rows.values()), length), question, question.text)
            for channel, rows in corpus.dialogues
            for question in channel.questions
        ]

    def score(self, examples: Sequence[Example], records: Sequence[Record]) -> Scores:
        pairs = zip(examples, records, strict=True)
        each = [metrics.answer_scores(r["answer"], e.gold.answers) for e, r in pairs]
        return dict(zip(("exact_match", "f1"), map(mean, zip(*each, strict=True)), strict=True))

    def gold(self, corpus: TaskCorpus, example: Example) -> Any:
        return list(example.gold.answers)

    def channel_and_id(self, corpus: TaskCorpus, example: Example) -> Record:
        return super().channel_and_id(corpus, example) | {"id": example.gold.id}

    def rules(
        self, corpus: TaskCorpus, examples: Sequence[Example], train: TrainSplit
    ) -> dict[str, list[Record]]:
        def rest_of_closest(example: Example) -> Record:
            asked = set(split_words(example.detail))
            lines = (split_words(corpus.messages[row].text) for row in example.rows)
            words = max(lines, key=lambda line: len(asked.intersection(line)))
            return {"answer": " ".join(word for word in words if word not in asked)}

        return {
            "never an answer": [{"answer": ""} for _ in examples],
            "the rest of the closest message": [rest_of_closest(example) for example in examples],
        }

    def predict(self, chat: Iterable[Message] | Index, *, question: str = "") -> list[Record]:
        """Read what a search finds. Return the best answer with its message, or else None."""
        if not question.strip():
            raise InputError("qa needs a question, and this one is empty")
        with indexed(chat) as index:
            found = self.candidates(index, question)
        best = max(found, key=lambda record: record["confidence"], default=None)
        if not best or best["confidence"] < _LEAST_CONFIDENCE:
            best = {"answer": None, "confidence": None, "message": None}
        return [{"question": question} | best]

    def candidates(self, index: Index, question: str) -> list[Record]:
        """Return the answer of each passage that has one."""
        limits = {"piece_chars": self.piece_chars, "passage_chars": self.passage_chars}
        passages = [*found_passages(index, question, most_pieces=self.config.length - 1, **limits)]
        if not passages:
            return []
        asked = [Question("", question)]
        corpus = self.corpus(
            [LabelledChannel(p, asked=range(len(p)), questions=asked) for p, _, _ in passages]
        )
        found = []
        for passage, record in zip(passages, self.ask(corpus, self.examples(corpus)), strict=True):
            if _says_nothing(record["answer"], question, passage.pieces):
                continue
            fields = passage.whole[record["message"]].to_record()
            # A passage that has little to do with the question can get a confident span too.
            confidence = round(record["confidence"] * passage.score, 4)
            message = {name: fields[name] for name in _SHOWN}
            found.append({"answer": record["answer"], "confidence": confidence, "message": message})
        return found


def _says_nothing(answer: str, question: str, passage: Sequence[Message]) -> bool:
    """Whether it only repeats the question, or is a speaker's name where none was asked for."""
    idle = set(split_words(question))
    if idle.isdisjoint(_ASKS_WHO):
        idle.update(word for message in passage for word in split_words(message.speaker))
    return idle.issuperset(split_words(answer))
