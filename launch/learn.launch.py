"""Starts the learner and its guard: ros2 launch regression_node learn.launch.py config:=FILE"""

from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node

PACKAGE = "regression_node"
# When the learner dies, the guard needs this long to send its stop before launch ends it too.
GUARD_SECONDS = 1.0


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The parameter file; see config/."),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The namespace of both nodes."
            ),
            DeclareLaunchArgument(
                "use_sim_time",
                default_value="",
                description="true to follow /clock. By default, what the parameter file says.",
            ),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    config = Path(arguments["config"]).expanduser()
    if not config.is_file():  # launch_ros would only warn, and start the nodes without it
        raise FileNotFoundError(f"the config file {config.absolute()} does not exist")
    parameters: list[object] = [str(config.absolute())]
    use_sim_time = arguments["use_sim_time"].lower()
    if use_sim_time not in ("", "true", "false"):
        raise ValueError(f"use_sim_time must be true or false, not {use_sim_time!r}")
    if use_sim_time:
        parameters.append({"use_sim_time": use_sim_time == "true"})

    # colcon puts executables in the package's lib folder; pip puts them on the PATH.
    in_lib = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "learner_node").exists()
    common = {
        "package": PACKAGE if in_lib else None,
        "namespace": arguments["namespace"] or None,
        "parameters": parameters,
        "output": "screen",
    }
    end_all = TimerAction(period=GUARD_SECONDS, actions=[Shutdown(reason="the learner has ended")])
    return [
        Node(executable="learner_node", on_exit=[end_all], **common),
        Node(executable="guard_node", **common),
    ]
