"""supervisord, with two changes to its loop: it is quicker to act, and it ends with the launcher."""

import os
import sys
from typing import Any

from supervisor.options import ServerOptions
from supervisor.states import SupervisorStates
from supervisor.supervisord import go

# It reaps in one turn of its loop and restarts in the next, and a turn is otherwise a second long.
TURN_SECONDS = 0.1


def main(configuration: str, launcher: int) -> None:
    options = ServerOptions()
    options.realize(["--configuration", configuration])
    options.first, options.test = True, False
    poll = options.poller.poll

    def turn(timeout: float) -> Any:
        if os.getppid() != launcher:
            options.mood = SupervisorStates.SHUTDOWN
        return poll(TURN_SECONDS)

    options.poller.poll = turn
    go(options)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
