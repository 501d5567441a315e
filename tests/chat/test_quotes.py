import pytest

from unbraid.chat.quotes import find_quote

EARLIER = [
    "hello",
    "I think the new kernel is much slower. Anyway.",
    "> the new kernel is much slower no",
]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("> the new kernel is much slower\nOnly at boot", (1, "Only at boot")),
        ("Well &gt;the new kernel is much slower.  Only at boot", (1, "Well  Only at boot")),
        ("> something that nobody here ever said", None),
        ("> hello", None),
        ("the new kernel is much slower", None),
    ],
)
def test_a_quote_leads_to_its_source(text, found):
    assert find_quote(text, EARLIER) == found
