"""The script of the gazebo-dynamics demo: PD alone, learning, a new trajectory, then a payload."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from regression_node.errors import RegressionNodeError
from regression_node.nodes.gazebo_operator import Operator, perform
from regression_node.simulation.gazebo import scenes
from regression_node.simulation.gazebo.teachers import BLEND_SECONDS

_PRACTICE, _UNSEEN = 1, 2  # the controller's trajectories
_TEST_SECONDS = 10.0
_PRACTICE_SECONDS = 30.0
_PAYLOAD_SECONDS = 35.0
_FIRST_FIT_SECONDS = 300.0


def _call(operator: Operator, kind: Any, service: str, request: Any) -> Any:
    client = operator.node.create_client(kind, service)
    operator.wait_for(client.service_is_ready, service)
    answer = client.call_async(request)
    operator.wait_for(answer.done, f"an answer from {service}")
    return answer.result()


def _switch_to(operator: Operator, trajectory: int) -> None:
    choice = Parameter("trajectory", value=trajectory).to_parameter_msg()
    request = SetParameters.Request(parameters=[choice])
    _call(operator, SetParameters, "/pd_controller/set_parameters", request)
    operator.run(BLEND_SECONDS)


def _script(operator: Operator) -> dict[str, Any]:
    references: list[list[float]] = []
    torques: list[list[float]] = []

    def note(rows: list[list[float]], message: Any, values: Any) -> None:
        rows.append([message.header.stamp.sec + message.header.stamp.nanosec / 1e9, *values])

    subscribe = operator.node.create_subscription
    subscribe(
        JointTrajectory, scenes.REFERENCE, lambda m: note(references, m, m.points[0].positions), 100
    )
    subscribe(JointState, scenes.JOINT_STATES, lambda m: note(torques, m, m.effort), 100)
    operator.wait_for(lambda: references, "the controller")
    operator.run(BLEND_SECONDS)
    trace: dict[str, Any] = {}

    operator.say("PD alone on the test trajectory, before the learner is started")
    _switch_to(operator, _UNSEEN)
    trace["pd_alone"] = operator.run(_TEST_SECONDS)

    _switch_to(operator, _PRACTICE)
    operator.start_learner()
    operator.say("learning on another trajectory")
    state = lambda: operator.learner.state  # noqa: E731
    operator.run(_FIRST_FIT_SECONDS, until=lambda: state()["fitting"] == "true")
    operator.await_fit()
    operator.enable()
    operator.say(f"feed-forward on: {state()['message']}")
    trace["practice"] = operator.run(_PRACTICE_SECONDS)

    operator.say("the test trajectory")
    _switch_to(operator, _UNSEEN)
    trace["unseen"] = operator.run(_TEST_SECONDS)

    operator.say("adding the payload")
    answer = _call(operator, Trigger, "/gazebo_adapter/add_payload", Trigger.Request())
    if not answer.success:
        raise RegressionNodeError(answer.message)
    trace["payload"] = operator.run(_PAYLOAD_SECONDS)
    operator.say(operator.learner.status().message)
    operator.wait_for(lambda: references[-1][0] >= trace["payload"][-1, 0], "the last reference")
    return trace | {
        "all": operator.since(references[0][0]),
        "reference": np.array(references),
        "torques": np.array(torques),
    }


if __name__ == "__main__":
    sys.exit(perform("dynamics", _script))
