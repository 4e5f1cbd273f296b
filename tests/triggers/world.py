def add(owner, briefing, run, text):
    pass
