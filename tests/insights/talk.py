from unbraid import Message


def thread(*lines, **settings):
    """Make a thread of lines such as `ana: hi`, one a minute."""
    turns = (line.split(": ", 1) for line in lines)
    return [Message(*turn, id=at, time=60 * at, **settings) for at, turn in enumerate(turns)]
