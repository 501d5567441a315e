"""Scores for discourse parsing."""

from collections.abc import Iterable, Mapping, Sequence

from unbraid.metrics.links import f1

#: A link's parent, child and type.
Link = tuple[int, int, str]
#: A dialogue's length, its predicted parent and type by child, and its gold links.
Parse = tuple[int, Mapping[int, tuple[int, str]], Sequence[Link]]


def parsing_scores(parses: Iterable[Parse]) -> dict[str, float]:
    """Return micro F1 for links and for typed links, counted in two ways.

    The root-free count has a prediction for every message but the first, against every gold link.
    The official count (Li et al., 2023) predicts only for children with a gold forward link, and
    one root; its gold also has each parentless message, and a parentless first one is a free hit.
    """
    links = typed = predicted = gold = parsed = parentless = free = 0
    for size, answers, relations in parses:
        pairs, children = {link[:2] for link in relations}, {link[1] for link in relations}
        links += sum((parent, child) in pairs for child, (parent, _) in answers.items())
        typed += sum((parent, c, kind) in relations for c, (parent, kind) in answers.items())
        predicted += len(answers)
        gold += len(relations)
        parsed += 1 + len({child for parent, child in pairs if parent < child})
        parentless += size - len(children)
        free += 0 not in children
    return {
        "link_f1": f1(links, predicted, gold),
        "relation_f1": f1(typed, predicted, gold),
        "link_f1_official": f1(links + free, parsed, gold + parentless),
        "relation_f1_official": f1(typed + free, parsed, gold + parentless),
    }
