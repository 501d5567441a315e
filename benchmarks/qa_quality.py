"""How often `predict qa` is right on real chat, and how often it sees that there is no answer.

    python benchmarks/qa_quality.py DATA [--split test] [--reader M]

The chat is that of `search_quality.py`. An answer is right if it contains one of its question's
`answers`. Most questions that have none are about something that the chat does speak of.
"""

import argparse
import tempfile
from pathlib import Path

from search_quality import FILES, chat, read_lines
from workload import header, row

from unbraid.search import Index
from unbraid.tasks import TaskModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=FILES, default="test")
    parser.add_argument("--reader")
    options = parser.parse_args()
    reader = TaskModel.from_pretrained(options.reader, "qa")
    outcomes: dict[str, list[str]] = {"With an answer": [], "With none": []}
    with tempfile.TemporaryDirectory() as folder:
        index = Index(Path(folder, "chat.db"))
        index.add(chat(options.data, options.split))
        for asked in read_lines(f"qa-{options.split}"):
            given = reader.predict(index, question=asked["question"])[0]["answer"]
            right = given and any(key.lower() in given.lower() for key in asked["answers"])
            outcome = "Right" if right else "Wrong" if given else "No answer"
            outcomes["With an answer" if asked["answers"] else "With none"].append(outcome)
    header("Questions", *(kinds := ("Right", "Wrong", "No answer")))
    for name, found in outcomes.items():
        row(name, *map(found.count, kinds))


if __name__ == "__main__":
    main()
