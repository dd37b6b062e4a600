"""Timelines for a terminal, as JSON and as a heat map."""

from patchbot.render.history.html import heat_map
from patchbot.render.history.json import history_json
from patchbot.render.history.terminal import show_timelines

__all__ = ["heat_map", "history_json", "show_timelines"]
