def test_agents_are_listed_with_their_problems(api, home):
    (home / "agents").mkdir()
    (home / "agents/mapper.md").write_text("---\nname: mapper\ndescription: Maps\ntools: [bsah]\n---\nDraw.")
    agents = {agent["name"]: agent for agent in api.get("/api/agents/").json()}

    assert "bash" in agents["generalist"]["tools"]
    assert agents["generalist"]["unusable"] == ""
    (problem,) = agents["mapper"]["problems"]
    assert (problem["file"], problem["line"]) == (str(home / "agents/mapper.md"), 4)
    assert "'bash'" in problem["message"]
    assert api.get("/api/agents/mapper/").json() == agents["mapper"]


def test_skills_are_listed(api):
    assert api.get("/api/skills/csv-profile/").json() in api.get("/api/skills/").json()
