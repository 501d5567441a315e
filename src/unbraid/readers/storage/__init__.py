"""From the name of an input to the text of its files."""
