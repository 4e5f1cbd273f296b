from core.catalog.model_actions import save_source
from core.catalog.model_names import default_model
from core.catalog.models import ModelSource


def test_others_see_the_models_but_nothing_of_their_sources(web, api, standin):
    save_source("box", standin.key, standin.url)
    for seen in (web.get("/settings/models/").text, api.get("/api/models/").text):
        assert "box:llama4" in seen
        assert standin.url not in seen
    pages = ["", "add/", "box/edit/", "box/test/", "box/remove/"]
    refused = [
        *(web.post(f"/settings/models/{page}", {"model": "literal"}) for page in pages),
        web.get("/settings/models/box/edit/"),
        api.get("/api/model-sources/"),
        api.put("/api/model-sources/openai/", {"key": standin.key}),
        api.delete("/api/model-sources/box/"),
        api.put("/api/models/default/", {"name": "literal"}),
    ]
    assert {each.status_code for each in refused} == {403}
    assert (len(standin.listings), default_model()) == (1, "box:qwen3:8b")


def test_no_answer_holds_a_key(admin_web, admin_api, standin, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", standin.key)
    server = {"name": "box", "base_url": standin.url, "key": standin.key}
    answers = [
        admin_web.post("/settings/models/add/", server | {"context_window": 1}),
        admin_web.post("/settings/models/add/", server, follow=True),
        admin_web.get("/settings/models/box/edit/"),
        admin_api.put("/api/model-sources/openai/", {"key": standin.key}),
        admin_api.get("/api/model-sources/"),
    ]
    assert {(each.status_code, standin.key in each.text) for each in answers} == {(200, False)}
    keys = {each["name"]: (each["has_key"], each["key_variable"]) for each in answers[-1].json()}
    assert keys == {
        "openai": (True, ""),
        "anthropic": (False, ""),
        "google": (True, "GOOGLE_API_KEY"),
        "box": (True, ""),
    }


def test_adding_a_server_does_not_overwrite_one(admin_web, standin):
    save_source("box", standin.key, standin.url)
    again = admin_web.post("/settings/models/add/", {"name": "Box", "base_url": f"{standin.url}/other"})
    assert "There is already a box" in again.text
    assert ModelSource.objects.get().base_url == f"{standin.url}/v1"


def test_the_environments_key_can_be_tested(admin_web, standin, monkeypatch):
    for key, said in [(standin.key, "Anthropic accepts the key"), ("old", "turned the key down")]:
        monkeypatch.setenv("ANTHROPIC_API_KEY", key)
        assert said in admin_web.post("/settings/models/anthropic/test/", follow=True).text
    assert not ModelSource.objects.exists()


def test_a_servers_model_names_stay_text(admin_web, standin):
    standin.models = ['"><b>bold', "nul\0", "x" * 161]
    assert save_source("box", standin.key, standin.url).listed == ['"><b>bold']
    assert "<b>bold" not in admin_web.get("/settings/models/").text


def test_servers_and_the_default_by_api(admin_api, standin):
    path, default = "/api/model-sources/box/", "/api/models/default/"
    assert "wants a key" in admin_api.put(path, {"base_url": standin.url}).json()["key"][0]
    assert (
        admin_api.put(path, {"base_url": standin.url, "key": standin.key}).json()["models"] == standin.models
    )
    standin.models = ["fresh"]
    assert admin_api.post(f"{path}test/").json()["models"] == ["fresh"]
    assert "Did you mean 'box:fresh'" in admin_api.put(default, {"name": "boxx:fresh"}).json()["detail"]
    assert admin_api.put(default, {"name": "literal"}).json() == {"name": "literal", "is_automatic": False}
    assert admin_api.put(default, {"name": ""}).json() == {"name": "box:fresh", "is_automatic": True}
    assert [admin_api.delete(path).status_code for _ in range(2)] == [204, 404]
