"""Scripts for the stand-in model, written as each agent's lines."""

from tests.support.standin import Call, Reply


def dispatch(*tasks, agent="generalist", **more):
    args = [{"agent_name": agent, "task_description": task, **more} for task in tasks]
    return Reply(calls=[Call("dispatch_specialist", each) for each in args])


def bash(*commands, **more):
    return Reply(calls=[Call("bash", {"command": command, **more}) for command in commands])


def post(message, to="", wait=False):
    return use("post_message", message=message, to=to, wait_for_reply=wait)


def use(tool, **args):
    return Reply(calls=[Call(tool, args)])


def echo(request):
    """Answers with all that it has heard since it last spoke."""
    return Reply("\n".join(heard(request)))


def heard(request):
    spoke = max((i for i, turn in enumerate(request.messages) if turn.role == "assistant"), default=-1)
    return [turn.text for turn in request.messages[spoke + 1 :]]


def is_coordinator(request):
    return "dispatch_specialist" in request.tools


def role(request):
    """`coordinator`, or a specialist's task."""
    return "coordinator" if is_coordinator(request) else request.messages[0].text.split("\n")[0]


def turn(request):
    return sum(each.role == "assistant" for each in request.messages)


def play(**lines):
    """Each role says its next line, and its last one for ever. A line is text, a reply or a function."""

    def script(request):
        own = lines[role(request)]
        line = own[min(turn(request), len(own) - 1)]
        line = line(request) if callable(line) else line
        return Reply(line) if isinstance(line, str) else line

    return script


def after(event, line):
    """A line that the model takes until `event` to say."""

    def say(request):
        assert event.wait(120)
        return line(request) if callable(line) else line

    return say
