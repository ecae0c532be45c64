"""Fields that a driver has stopped filling: they stand still while the robot moves."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from regression_node.signals.channel import Channel
from regression_node.signals.feed import Column, Feed

_WINDOW = 1.0  # s
_FEWEST_SAMPLES = 20
_MOVEMENT = 0.01  # in the first input's units; above the noise of an encoder


class FrozenFields:
    """A column is frozen from a window in which it kept every bit until it changes again."""

    def __init__(self, mover: Channel, inputs: list[Channel], outputs: list[Channel]) -> None:
        self._mover = mover
        self._inputs = [channel for channel in inputs if channel is not mover]
        self._outputs = outputs
        self._frozen: dict[Column, float] = {}

    def check(self, feeds: list[Feed]) -> None:
        spans: dict[Column, float] = {}
        values: dict[Column, float] = {}
        for feed in feeds:
            start = bisect_left(feed.times, feed.clock.time - _WINDOW) - 1
            start = min(start, len(feed.times) - _FEWEST_SAMPLES)
            if start < 0:
                continue
            window = feed.values(start, len(feed.times))
            with np.errstate(all="ignore"):
                span = (window.max(axis=0) - window.min(axis=0)).tolist()
            for column, change, value in zip(feed.columns, span, feed.latest, strict=True):
                # A steady command is nothing odd.
                if column[0] is self._mover or not feed.is_command:
                    spans[column], values[column] = change, value
        self._frozen = {c: v for c, v in self._frozen.items() if values.get(c, v) == v}
        moving = {_name(c) for c, span in spans.items() if c[0] is self._mover and span > _MOVEMENT}
        lively = {channel for (channel, _), span in spans.items() if span != 0}
        for column, span in spans.items():
            channel = column[0]
            if span != 0 or not moving or channel.settings.sectors:
                continue
            joint_moves = _name(column) in moving and _name(column) in channel.names_seen
            if channel in self._outputs:
                suspect = joint_moves or channel not in lively
            else:
                suspect = channel in self._inputs and joint_moves and values[column] == 0
            if suspect:
                self._frozen[column] = values[column]

    def warnings(self) -> list[str]:
        lines = []
        for channel in dict.fromkeys(channel for channel, _ in self._frozen):
            frozen = {i: value for (owner, i), value in self._frozen.items() if owner is channel}
            state = "is frozen at a constant" if any(frozen.values()) else "is constant at zero"
            lines.append(
                f"{channel} {state}{channel.which(list(frozen))} while signal "
                f"{self._mover.settings.name} moves; check that the driver fills it"
            )
        return lines


def _name(column: Column) -> str:
    channel, element = column
    return (channel.elements or ())[element]
