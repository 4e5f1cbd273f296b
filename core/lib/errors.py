class Refused(Exception):
    """A request that cannot be met. The message is for whoever asked, and says what to change."""
