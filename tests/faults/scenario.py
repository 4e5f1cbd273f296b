"""One run that can be held at each phase, and what must be true of it afterwards whatever was killed."""

import threading

from tests.support.play import bash, dispatch, echo, heard, post, role, turn
from tests.support.standin import Reply

PHASES = ("before dispatch", "model call", "tool", "report", "synthesis", "any moment")
TASKS = ("a", "b")


class Scenario:
    """The coordinator posts and dispatches two specialists. Each runs a command and posts, twice."""

    def __init__(self, phase):
        self.phase = phase
        self.reached = threading.Event()
        self.released = threading.Event()
        self.interrupted = set()

    def __call__(self, request):
        who, step = role(request), turn(request)
        holds = {
            "before dispatch": ("coordinator", 0),
            "model call": ("a", 2),
            "synthesis": ("coordinator", 1),
        }
        if holds.get(self.phase) == (who, step) or (self.phase, who, step) == ("report", "a", 4):
            self.reached.set()
            assert self.released.wait(120)
        if who == "coordinator":
            return echo(request) if step else Reply(calls=post("Starting.").calls + dispatch(*TASKS).calls)
        if step in (1, 3):
            # It copes with an interrupted call by noting it and moving on.
            name = f"{who}{(step + 1) // 2}"
            if heard(request)[0].startswith("Interrupted"):
                self.interrupted.add(name)
            else:
                assert heard(request) == [f"ran {name}\n"]
            return post(name)
        if step == 4:
            return Reply(f"{who} is done.")
        name = f"{who}{step // 2 + 1}"
        held = (
            "until [ -e /shared/go ]; do sleep 0.05; done; " if (self.phase, name) == ("tool", "a2") else ""
        )
        return bash(f"echo {name} >> /shared/ran; {held}echo ran {name}")

    def check(self, room, run_id, victim):
        run = room.outcome(run_id)
        assert (run["status"], run["warnings"], room.model.refusals) == ("completed", [], []), run
        assert [(each["task"], each["report"]) for each in run["agent_runs"]] == [
            (task, f"{task} is done.") for task in TASKS
        ], "each specialist is dispatched once"
        assert [run["coordinator_report"].count(f"{task} is done.") for task in TASKS] == [1, 1]

        names = {f"{task}{number}" for task in TASKS for number in (1, 2)}
        ran = (room.shared(run_id) / "ran").read_text().split()
        assert len(ran) == len(set(ran)), f"a command ran twice: {ran}"
        assert names - self.interrupted <= set(ran) <= names
        if victim not in ("container", "everything"):
            assert not self.interrupted, "Docker's containers ride out the platform's faults"
            assert len(room.attempts(run_id)) == len(TASKS) or victim in ("worker", "platform")
        elif self.phase == "tool":
            assert "a2" in self.interrupted

        board = room.board(run_id)
        assert [message["number"] for message in board] == [1, 2, 3, 4, 5]
        assert board[0]["text"] == "Starting."
        for number, task in enumerate(TASKS, 1):
            own = [message["text"] for message in board if message["sender"] == f"generalist-{number}"]
            assert own == [f"{task}1", f"{task}2"]
        room.until(lambda: not room.containers(), "remove every container", timeout=30)
