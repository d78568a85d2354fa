"""How a source of audio says that it cannot be used."""


class SourceError(Exception):
    """A device, port or recording failed or was named wrongly; the text gives the cause, for the user."""


def cause_of(error: Exception) -> str:
    """Without the number and the file's name that an OSError would add."""
    return getattr(error, "strerror", None) or str(error)
