from core.lib.errors import Refused


class NotUnderstood(Refused):
    """The words are beyond the grammar. A model might do better."""
