"""What the learner and its guard tell each other. Both travel as JSON, private to the pair."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TypeVar

STOP_SECONDS = 0.5  # a stop is repeated this long, as controllers may listen best-effort
STOP_PERIOD = 0.02
HEARTBEAT_PERIOD = 0.01
REPORT_PERIOD = 0.2
GUARD_LOST_SECONDS = 1.0


@dataclass(frozen=True)
class Heartbeat:
    """Sent while commands are enabled, with all that the guard needs to stop the robot."""

    run: str  # names one stretch from enable to stop
    names: list[str]
    frame_id: str
    stop: list[float] | None  # None while no position to hold is known
    listeners: int  # subscribers to the command topic that the learner has found
    last: bool = False  # the learner has sent its own stop


@dataclass(frozen=True)
class GuardReport:
    """Sent at all times, to show that the guard lives."""

    command: str  # the topic, type and mode that it guards
    tripped_run: str  # the latest run that it stopped
    listeners: int  # subscribers to the command topic that its stop would reach


Note = TypeVar("Note", Heartbeat, GuardReport)


def encode(note: Heartbeat | GuardReport) -> str:
    return json.dumps(vars(note))


def decode(kind: type[Note], text: str) -> Note | None:
    """None for anything else that was published on the topic."""
    try:
        return kind(**json.loads(text))
    except (ValueError, TypeError):
        return None


class StopRepeater:
    """Says when a stop is due again, in seconds on a steady clock."""

    def __init__(self) -> None:
        self._remaining = 0
        self._due = 0.0

    @property
    def active(self) -> bool:
        return self._remaining > 0

    def start(self, wall: float) -> None:
        self._remaining, self._due = round(STOP_SECONDS / STOP_PERIOD) + 1, wall

    def prolong(self) -> None:
        self.start(self._due)

    def cancel(self) -> None:
        self._remaining = 0

    def is_due(self, wall: float) -> bool:
        if not self.active or wall < self._due:
            return False
        self._remaining -= 1
        self._due = max(self._due + STOP_PERIOD, wall)
        return True
