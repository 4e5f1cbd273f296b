"""Where Django finds the features' models."""

