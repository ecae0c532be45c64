"""Stops the robot when the learner dies or freezes while it commands.

Forward controllers repeat their last command for ever, so the stop has to come from a process that
outlives the learner. The guard stands beside the command path, and adds no delay to it.
"""

from __future__ import annotations

import math
import sys
import time
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from regression_node.configuration.settings import CommandSettings, Config
from regression_node.control import watch
from regression_node.nodes.command_publisher import MESSAGE_TYPES, CommandPublisher
from regression_node.nodes.loop import Loop
from regression_node.nodes.startup import run_node
from regression_node.nodes.transport import avoid_shared_memory, uses_shared_memory

_STOPPING_PERIOD = 0.005  # seconds
_IDLE_PERIOD = 0.1
_DISCOVERY_SECONDS = 10.0  # in which a guard that has just started finds the controller


class Guard:
    def __init__(self, node: Node, settings: CommandSettings, loop: Loop) -> None:
        self._logger, self._loop = node.get_logger(), loop
        settings = replace(settings, topic=settings.topic.replace("~", "learner", 1))
        self._timeout = settings.guard_timeout
        self._commands = CommandPublisher(node, settings)
        self._reports = node.create_publisher(String, "learner/guard", 10)
        loop.subscribe(String, "learner/heartbeat", self._on_heartbeat, QoSProfile(depth=10))
        if settings.mode == "position":
            # The heartbeat's position is a period old, and holding it would jerk the robot back.
            newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
            loop.subscribe(MESSAGE_TYPES[settings.type], settings.topic, self._on_command, newest)
        self._watched: watch.Heartbeat | None = None
        self._heard_at = 0.0
        self._last_position: list[float] | None = None
        self._stop: list[float] = []
        self._repeater = watch.StopRepeater()
        self._tripped_run = ""
        self._report_due = 0.0
        self._listeners = 0  # that the stop has to reach
        self._discovered_by = time.monotonic() + _DISCOVERY_SECONDS

    def run(self) -> None:
        self._logger.info(f"guarding {self._commands.description}")
        while not self._loop.asked_to_end or self._watched or self._repeater.active:
            # Read the clock before the queue: if this process was the one held up, the heartbeats
            # that wait there then count.
            checked_at = time.monotonic()
            self._loop.poll(self._time_to_sleep(checked_at))
            if self._loop.has_request:
                self._loop.serve()
            if self._watched and checked_at - self._heard_at > self._timeout:
                self._trip(self._watched, f"no heartbeat from the learner for {self._timeout} s")
            elif self._watched and self._loop.asked_to_end:
                self._trip(self._watched, "the guard is shutting down")
            self._send_what_is_due()

    def _time_to_sleep(self, wall: float) -> float:
        if self._repeater.active:
            return _STOPPING_PERIOD
        if self._watched:
            return min(self._heard_at + self._timeout - wall, _IDLE_PERIOD)
        return _IDLE_PERIOD

    def _on_heartbeat(self, message: String) -> None:
        heartbeat = watch.decode(watch.Heartbeat, message.data)
        if heartbeat is None or heartbeat.run == self._tripped_run:
            return
        if self._watched is None or self._watched.run != heartbeat.run:
            self._last_position = None
            self._repeater.cancel()
        self._watched = None if heartbeat.last else heartbeat
        self._heard_at = time.monotonic()

    def _on_command(self, message: Any) -> None:
        position = self._commands.read(message)
        is_whole = self._watched and len(position) == len(self._watched.names)
        if is_whole and all(map(math.isfinite, position)):
            self._last_position = position

    def _trip(self, heartbeat: watch.Heartbeat, reason: str) -> None:
        self._watched, self._tripped_run, self._report_due = None, heartbeat.run, 0.0
        stop = self._last_position or heartbeat.stop
        if stop is not None:
            self._stop, self._listeners = stop, heartbeat.listeners
            self._commands.address(heartbeat.names, heartbeat.frame_id)
            self._repeater.start(time.monotonic())
        self._send_what_is_due()
        self._logger.error(f"stopping the robot: {reason}")

    def _send_what_is_due(self) -> None:
        wall = time.monotonic()
        if self._repeater.is_due(wall):
            self._commands.publish(self._stop)
            if wall < self._discovered_by and self._commands.listeners() < self._listeners:
                self._repeater.prolong()
        if wall >= self._report_due:
            self._report_due = wall + watch.REPORT_PERIOD
            report = watch.GuardReport(
                self._commands.description, self._tripped_run, self._commands.listeners()
            )
            self._reports.publish(String(data=watch.encode(report)))


def _run(node: Node, config: Config) -> None:
    if config.command is None:
        node.get_logger().info("the configuration has no command, so there is nothing to guard")
        return
    if uses_shared_memory():
        node.get_logger().warning(
            "your Fast DDS settings give the guard shared memory, in which a dying learner can "
            "block the stop; give the guard UDP only"
        )
    Guard(node, config.command, Loop(node)).run()


def main() -> int:
    avoid_shared_memory()
    return run_node("guard", _run)


if __name__ == "__main__":
    sys.exit(main())
