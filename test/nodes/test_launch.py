"""The launch file, run by the real `ros2 launch`."""

import signal

import pytest
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from support import toy
from support.ros import PATIENT

pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 installation")


def launch(rig, *arguments):
    command = ["ros2", "launch", "regression_node", "learn.launch.py", *arguments]
    return rig.processes.start(command, log=rig.log)


def test_both_nodes_start_in_the_namespace_and_ctrl_c_stops_the_robot(rig, toy_model):
    config = rig.write_config(toy.parameters(model_path=toy_model, command=toy.command()))
    arguments = (f"config:={config}", f"namespace:={rig.namespace}", "use_sim_time:=true")
    launched = launch(rig, *arguments)
    try:
        toy.drive(rig, toy.standing_at(toy.HOME))
        rig.wait_state(enabled="false")
        rig.wait_status("no /clock")
        clock = Clock()
        clock.clock.sec = 1
        rig.stream(Clock, "/clock", lambda _: clock)
        commands = rig.listen(Float64MultiArray, "command")
        rig.enable()  # which needs the guard
        assert list(rig.wait_more(commands, 5)[-1].data) == pytest.approx([0.2, -0.3], abs=0.01)
    finally:
        launched.send_signal(signal.SIGINT)
    rig.wait_for(lambda: list(commands[-1].data) == [0, 0], "the stop")
    assert launched.wait(PATIENT) == 0


def test_a_missing_config_file_is_an_error(rig):
    assert launch(rig, "config:=absent.yaml").wait(PATIENT) != 0
    assert "absent.yaml does not exist" in rig.log.read_text()


def test_a_mistake_in_the_config_ends_the_launch(rig):
    launch(rig, f"config:={rig.write_config(toy.parameters(model='gp'))}").wait(PATIENT)
    assert "did you mean gpr?" in rig.log.read_text()
