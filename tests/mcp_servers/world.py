def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
