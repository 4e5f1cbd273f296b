"""The board tools as a model sees them. The platform carries them out."""

from pydantic import BaseModel


class PostMessage(BaseModel):
    """Post on the message board. `to`: a handle, human, coordinator or all."""

    message: str
    to: str = ""
    wait_for_reply: bool = False


class ReadMessages(BaseModel):
    """Read the board, or sleep up to wait_seconds for a message to you."""

    wait_seconds: int = 0


class ListParticipants(BaseModel):
    """List who is on the board."""


SCHEMAS: dict[str, type[BaseModel]] = {
    "post_message": PostMessage,
    "read_messages": ReadMessages,
    "list_participants": ListParticipants,
}
