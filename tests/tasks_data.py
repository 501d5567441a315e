"""Made-up benchmark files, and task models that train in a moment."""

import json
import random

from chats import FILLER, NAMES, TOPICS, braided

SHAPE = {"width": 16, "vector_rank": 4, "heads": 2, "pair_width": 16, "dropout": 0.0}


def rooms(count=30, length=20):
    return [m for n in range(count) for m in braided(length, seed=n, channel=f"room{n}")]


def molweni_dialogue(rng):
    """Each reply answers the first message, and its type follows from its opening word."""
    speakers, topic = rng.sample(NAMES, 4), rng.choice(TOPICS)
    kinds = [rng.choice(["QAP", "Comment"]) for _ in range(3)]
    texts = [f"{rng.choice(FILLER[2:])} {topic} ?"]
    texts += [f"{'try' if kind == 'QAP' else 'again'} {rng.choice(FILLER[2:])}" for kind in kinds]
    context = " ".join(f"{who}: {text}" for who, text in zip(speakers, texts, strict=True))
    answer = {"text": topic, "answer_start": context.index(topic)}
    return {
        "edus": [{"speaker": s, "text": t} for s, t in zip(speakers, texts, strict=True)],
        "relations": [{"x": 0, "y": n, "type": kind} for n, kind in enumerate(kinds, 1)],
        "qas": [
            {"id": "a", "question": "which ?", "answers": [answer], "is_impossible": False},
            {"id": "b", "question": "the ?", "answers": [], "is_impossible": True},
        ],
    }


def write_molweni(folder, train=60):
    for seed, (split, size) in enumerate({"train": train, "valid": 10, "test": 10}.items()):
        rng = random.Random(seed)
        content = {"data": {"dialogues": [molweni_dialogue(rng) for _ in range(size)]}}
        (folder / f"{split}.json").write_text(json.dumps(content))
    return f"molweni:{folder}"


def settings(backbone=None, steps=2, **changes):
    """Settings for `finetune`: the `token` encoder if there is a backbone."""
    training = {"steps": steps, "batch": 16, "learning_rate": 0.01, "backbone_learning_rate": 0.01}
    vectors = None if "start_from" in changes else "hashed"
    encoder = {"encoder": "token", "backbone": backbone} if backbone else {"backbone": vectors}
    small = {"shape": SHAPE, "tokens.message_tokens": 12, "graph_training.steps": 2}
    return encoder | small | {"training": training} | changes


def untrained(name, **changes):
    """Return a task's model, with an untrained graph predictor if it needs one."""
    from unbraid.datasets.chat import label_channels
    from unbraid.tasks import TASKS
    from unbraid.tasks.common.graphs import new_graph_model
    from unbraid.tasks.common.start import new_task, task_recipe

    kind = TASKS[name]
    recipe, graphs = task_recipe(kind, name, None, settings(**changes)), None
    if recipe.needs_predictor:
        corpus = kind.read_corpus(label_channels(braided(90)), recipe.features)
        graphs = new_graph_model(recipe, corpus)[0]
    return new_task(kind, recipe, graphs)[0].eval()
