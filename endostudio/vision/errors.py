class BadInput(Exception):
    """Input that cannot be used. The message is one line, written for the person who gave it.

    Messages are stored and logged, so they never hold a file's name or recognised text.
    """
