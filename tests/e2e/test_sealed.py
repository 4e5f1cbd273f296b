"""A sandbox holds nothing worth stealing, and its token opens only what the agent was granted."""

import json

from tests.support.play import bash, dispatch, heard, play

LOOK_AROUND = r"""
python=$(python -c 'import sys; print(sys.base_prefix)')
find / \( -regex '/\(dev\|proc\|sys\|usr\|s?bin\|lib[0-9]*\|opt/venv\|opt/packages\)' -o -path "$python" \
  \) -prune -o \( -type f -o -type s \) -print > /tmp/found 2>/dev/null
{ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; xargs -d '\n' cat < /tmp/found; } > /shared/seen 2>/dev/null
while read -r path; do [ -S "$path" ] && echo "$path"; done < /tmp/found; true
"""
CALL_THE_GATEWAY = r"""python - <<'END'
import http.client, json, os, re, socket
token = re.search("READYROOM_TOKEN=([^\0]+)", open("/proc/%s/environ" % RUNNER).read())[1]
for route, body, bearer in CALLS:
    connection = http.client.HTTPConnection("gateway")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect("/run/gateway/gateway.sock")
    connection.request("POST", route, json.dumps(body), {"Authorization": "Bearer " + (bearer or token)})
    print(connection.getresponse().status)
END
"""


def test_inside_there_is_no_secret_no_network_and_no_other_users_file(either_room, model):
    room = either_room
    (room.files / "mine.txt").write_text("own-file-marker")
    neighbour = room.home / "users" / f"{room.files.name}2"
    neighbour.mkdir(exist_ok=True)
    (neighbour / "theirs.txt").write_text("other-file-marker")
    model.script = play(
        coordinator=[dispatch("a"), "Done."],
        a=[
            bash(
                LOOK_AROUND,
                "tail -n +3 /proc/net/dev | cut -d: -f1",
            ),
            "Looked.",
        ],
    )
    run = room.carry_out()

    sockets, interfaces = heard(model.requests[2])
    seen = (room.shared(run["id"]) / "seen").read_text(errors="replace")
    assert "own-file-marker" in seen and "READYROOM_TOKEN" in seen
    secrets = [
        model.key,
        model.url,
        room.database_url,
        room.redis_url,
        room.variables["READYROOM_SECRET_KEY"],
    ]
    assert [each for each in [*secrets, "other-file-marker"] if each in seen] == []
    assert interfaces.split() == ["lo"]
    assert sockets.split() == ["/run/gateway/gateway.sock"]


def test_the_gateway_holds_a_shell_to_the_agents_grants_and_model(room, model):
    room.add_agent("shell-only", "tools: [bash]")

    def question(content="direct", **more):
        return {
            "key": "k",
            "messages": [{"type": "human", "data": {"content": content}}],
            "tools": [],
            **more,
        }

    picture = [{"type": "image_url", "image_url": {"url": f"{model.url}/picture.png"}}]
    calls = [
        ("/tool", {"key": "k", "name": "post_message", "args": {"message": "hello"}}, ""),
        ("/tool", {"key": "k", "name": "dispatch_specialist", "args": {}}, ""),
        ("/model", question(tools=[{"type": "web_search_preview"}]), ""),
        ("/model", question(picture), ""),
        ("/model", {"key": "k", "messages": [{"lc": 1, "type": "constructor"}], "tools": []}, ""),
        ("/journal", ["not", "an", "object"], ""),
        ("/model", question(), "not-the-token"),
        ("/model", question(model="claude-opus-4-6"), ""),
    ]
    command = CALL_THE_GATEWAY.replace("CALLS", json.dumps(calls)).replace("RUNNER", "1")
    model.script = play(
        coordinator=[dispatch("a", agent="shell-only"), "Done."],
        a=[bash(command), "Tried."],
        direct=["Hello."],
    )
    run = room.carry_out()

    assert heard(model.requests[3])[0].split() == ["422"] * 6 + ["401", "200"]
    assert {request.model for request in model.requests} == {"standin"}
    assert room.board(run["id"]) == []
