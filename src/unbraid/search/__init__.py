"""A lasting index of chat, which is searched by words and by meaning, across languages.

index = unbraid.search.Index("chat.db")
index.add(unbraid.read("export.zip"))
for hit in index.search("restoring a backup"):
    print(hit.score, hit.text)
"""

from unbraid.search.index import Index
from unbraid.search.passages import Hit
from unbraid.search.updating import Changes

__all__ = ["Changes", "Hit", "Index"]
