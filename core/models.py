"""Where Django finds the features' models."""

from core.accounts.models import User

__all__ = ["User"]
