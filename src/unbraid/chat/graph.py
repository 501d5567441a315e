"""From reply links to threads."""

from collections.abc import Iterable


def components(links: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Map each message in `links` to the earliest one that it is connected with."""
    first: dict[int, int] = {}

    def find(node: int) -> int:
        while first.setdefault(node, node) != node:
            first[node] = first[first[node]]
            node = first[node]
        return node

    for link in links:
        earlier, later = sorted(map(find, link))
        first[later] = earlier
    return {node: find(node) for node in first}
