"""The COCO-caption scores for generated text. They need the `generation` extra."""

import logging
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from unbraid.errors import UnbraidError, needs_extra

logger = logging.getLogger("unbraid")


def generation_scores(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float | None]:
    """Return corpus BLEU-1 to 4, mean ROUGE-L, and METEOR, which is None without Java."""
    with needs_extra("scoring generated text", "generation"):
        from pycocoevalcap.bleu.bleu import Bleu
        from pycocoevalcap.meteor.meteor import Meteor
        from pycocoevalcap.rouge.rouge import Rouge

    has_java = shutil.which("java") is not None
    if not has_java:
        logger.warning(
            "Java was not found: meteor is left out, and bleu_1 to bleu_4 and rouge_l use a "
            "simpler tokeniser, so they are not comparable with published figures"
        )
    texts = [" ".join(text.replace("|||", " ").split()) for text in (*outputs, *references)]
    lines = _ptb(texts) if has_java else [" ".join(re.findall(r"\w+", t.lower())) for t in texts]
    ours = {n: [line] for n, line in enumerate(lines[: len(outputs)])}
    theirs = {n: [line] for n, line in enumerate(lines[len(outputs) :])}
    bleu = Bleu(4).compute_score(theirs, ours, verbose=0)[0]
    return {f"bleu_{n}": 100 * score for n, score in enumerate(bleu, 1)} | {
        "rouge_l": float(100 * Rouge().compute_score(theirs, ours)[0]),
        "meteor": 100 * Meteor().compute_score(theirs, ours)[0] if has_java else None,
    }


def _ptb(texts: Sequence[str]) -> list[str]:
    """Run the package's tokeniser by pipe. Its own wrapper writes the text into site-packages."""
    from pycocoevalcap.tokenizer import ptbtokenizer as ptb

    jar = Path(ptb.__file__).with_name(ptb.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer"]
    result = subprocess.run(
        [*map(str, command), "-preserveLines", "-lowerCase"],
        input="".join(f"{text}\n" for text in texts).encode("utf-8", "replace"),
        capture_output=True,
    )
    lines = result.stdout.decode("utf-8", "replace").split("\n")[: len(texts)]
    if result.returncode or len(lines) < len(texts):
        cause = result.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
        raise UnbraidError(f"the Java tokeniser failed: {cause}")
    return [" ".join(w for w in line.split() if w not in ptb.PUNCTUATIONS) for line in lines]
