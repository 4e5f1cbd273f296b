"""A local server that stands in for the model providers, over their real wire formats."""

from tests.support.standin.script import Call, Events, Failure, Reply, Request, Turn, Usage
from tests.support.standin.server import StandIn

__all__ = ["Call", "Events", "Failure", "Reply", "Request", "StandIn", "Turn", "Usage"]
