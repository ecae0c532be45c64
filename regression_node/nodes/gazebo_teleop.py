"""The script of the gazebo-teleop demo: three laps driven, one alone, then somewhere unfamiliar."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3

from regression_node.nodes.gazebo_operator import Operator, perform
from regression_node.simulation.gazebo import scenes
from regression_node.simulation.gazebo.teachers import course, laps, steer

_TAUGHT_LAPS = 3
_LAP_SECONDS = 60.0  # the most that a lap may take
_START_BEARING = 2.5  # rad; no demonstration starts here
_UNFAMILIAR = (3.5, 2.5, 0.0)  # x, y, yaw, with nothing ahead to stop the base
# A driver who never strays shows no way back, so the hand on the joystick shakes.
_SHAKE, _SHAKE_SECONDS = 0.7, 0.2  # rad/s; how long each slip lasts


def _script(operator: Operator) -> dict[str, Any]:
    commands = operator.node.create_publisher(Twist, scenes.CMD_VEL, 1)
    places = operator.node.create_publisher(Pose, "/gazebo_adapter/place", 1)
    slips = np.random.default_rng(0).normal(0, _SHAKE, 1000)
    trace: dict[str, Any] = {}

    def place(x: float, y: float, yaw: float) -> None:
        heading = Quaternion(z=float(np.sin(yaw / 2)), w=float(np.cos(yaw / 2)))
        places.publish(Pose(position=Point(x=float(x), y=float(y)), orientation=heading))
        operator.run(1.0, until=lambda: np.hypot(*(operator.state[:2] - (x, y))) < 0.1)

    def lap(driven: bool) -> np.ndarray:
        first, began = len(operator.rows) - 1, operator.now

        def drive() -> None:
            speed, turn = steer(*operator.state)
            turn += slips[int(operator.now / _SHAKE_SECONDS) % len(slips)]
            commands.publish(Twist(linear=Vector3(x=speed), angular=Vector3(z=float(turn))))

        def is_over() -> bool:
            path = np.array([*operator.rows[first::20], operator.rows[-1]])[:, 1:3]
            return laps(path) >= 1 or not (driven or operator.enabled)

        operator.run(_LAP_SECONDS, drive if driven else None, is_over)
        return operator.since(began)

    def halt() -> None:
        operator.run(0.5, lambda: commands.publish(Twist()))

    operator.start_learner()
    operator.wait_for(lambda: commands.get_subscription_count() >= 2, "the subscribers of cmd_vel")
    halt()
    for index in range(_TAUGHT_LAPS):
        operator.say(f"driven lap {index + 1} of {_TAUGHT_LAPS}")
        with operator.paused():
            operator.insist(operator.learner.record, True)
        trace[f"demonstration_{index}"] = lap(driven=True)
        with operator.paused():
            operator.insist(operator.learner.record, False)
    halt()
    operator.fit()

    here, ahead = course(_START_BEARING + np.array([0, 0.01]))
    place(*here, np.arctan2(*(ahead - here)[::-1]))
    operator.enable()
    operator.say(f"on its own: {operator.learner.status().message}")
    trace["alone"] = lap(driven=False)

    operator.say("moving it off the course")
    trace["was_driving"] = operator.enabled
    place(*_UNFAMILIAR)
    trace["unfamiliar"] = operator.run(3.0)
    trace["is_disabled"] = not operator.enabled
    operator.say(operator.learner.status().message)
    return trace


if __name__ == "__main__":
    sys.exit(perform("teleop", _script))
