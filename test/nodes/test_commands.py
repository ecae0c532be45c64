"""What reaches the controller, and that a stop always does."""

import signal
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from regression_node.control import watch
from regression_node.recordings.episodes import read_skill
from support import toy
from support.ros import PATIENT, joint_state

GO, STOP = pytest.approx([0.2, -0.3], abs=0.01), [0.0, 0.0]


def start_commanding(rig, model, message_type=Float64MultiArray, timeout=PATIENT, **keys):
    guard = keys.pop("guard", False)
    command = toy.command(require_guard=guard, **keys)
    rig.start(toy.parameters(timeout, model_path=model, command=command), guard=guard)
    robot = toy.drive(rig, toy.standing_at(toy.HOME))
    commands = rig.listen(message_type, "command")
    rig.enable()
    rig.wait_more(commands, 5)
    return robot, commands


def wait_for_repeated_stop(rig, commands):
    def has_stopped():
        return [list(message.data) for message in commands[-20:]] == [STOP] * 20

    rig.wait_for(has_stopped, "a repeated stop")


def test_commands_are_off_at_the_start_and_the_topic_falls_silent_after_the_stop(rig, toy_model):
    rig.start(toy.parameters(model_path=toy_model, command=toy.command(require_guard=False)))
    toy.drive(rig, toy.standing_at(toy.HOME))
    commands = rig.listen(Float64MultiArray, "command")
    predictions = rig.listen(JointState, "learner/prediction")
    rig.wait_more(predictions, 50)
    assert rig.client.enable(False).success
    assert not commands

    rig.enable()
    assert list(rig.wait_more(commands, 5)[-1].data) == GO
    assert rig.client.enable(False).success
    wait_for_repeated_stop(rig, commands)
    rig.wait_more(predictions, 100)
    count = len(commands)
    rig.wait_more(predictions, 50)
    assert len(commands) == count


def twist_values(twist):
    assert twist.linear.y == twist.linear.z == twist.angular.x == twist.angular.y == 0
    return [twist.linear.x, twist.angular.z]


@pytest.mark.parametrize(
    ("kind", "message_type", "mode", "read"),
    [
        ("array", Float64MultiArray, "effort", lambda m: m.data),
        ("joint_state", JointState, "velocity", lambda m: m.name == ["b", "a"] and m.velocity),
        (
            "trajectory",
            JointTrajectory,
            "velocity",
            lambda m: m.joint_names == ["b", "a"] and m.points[0].velocities,
        ),
    ],
)
def test_joints_are_commanded_in_the_controllers_order_within_its_limits(
    rig, toy_model, kind, message_type, mode, read
):
    keys = {"type": kind, "mode": mode, "names": ["b", "a"], "min": [-0.25, -1]}
    _, commands = start_commanding(rig, toy_model, message_type, **keys)
    assert list(read(commands[-1])) == pytest.approx([-0.25, 0.2], abs=0.01)
    rig.client.enable(False)
    rig.wait_for(lambda: list(read(commands[-1])) == STOP, "the stop")


@pytest.mark.parametrize("kind", ["twist", "twist_stamped"])
def test_twists_set_only_the_named_axes(rig, toy_model, kind):
    keys = {"type": kind, "names": ["linear.x", "angular.z"], "frame_id": "base"}
    parameters = toy.parameters(
        model_path=toy_model, command=toy.command(require_guard=False, **keys)
    )
    parameters["signals"]["v"] = {"topic": "joystick", "field": "data"}
    rig.start(parameters)
    toy.drive(rig, toy.standing_at(toy.HOME))
    commands = rig.listen(Twist if kind == "twist" else TwistStamped, "command")
    rig.enable()
    message = rig.wait_more(commands, 5)[-1]
    assert twist_values(getattr(message, "twist", message)) == GO
    if kind == "twist_stamped":
        assert message.header.frame_id == "base" and message.header.stamp.sec > 0


def test_a_position_command_starts_at_the_robot_and_stops_by_holding(rig, toy_model):
    keys = {"type": "trajectory", "mode": "position", "max_rate": [0.01, 0.01]}
    _, commands = start_commanding(rig, toy_model, JointTrajectory, **keys)
    assert list(commands[0].points[0].positions) == pytest.approx(toy.HOME, abs=0.01)
    assert commands[0].header.stamp.sec == 0 and commands[0].points[0].time_from_start.nanosec > 0
    rig.client.enable(False)

    def positions():
        return np.array([message.points[0].positions for message in commands])

    rig.wait_for(
        lambda: len(commands) > 20 and not np.ptp(positions()[-20:], axis=0).any(), "a hold"
    )
    assert np.abs(np.diff(positions(), axis=0)).max() <= 0.005 + 1e-12


def test_a_silent_sensor_stops_the_robot_until_it_is_enabled_again(rig, toy_model):
    robot, commands = start_commanding(rig, toy_model, timeout=1.0)
    robot.make = lambda _: None
    wait_for_repeated_stop(rig, commands)
    assert "stale" in rig.client.enable(True).message

    robot.make = toy.standing_at(toy.HOME)
    rig.wait_more(rig.listen(JointState, "learner/prediction"), 50)
    assert list(commands[-1].data) == STOP
    assert "stopped" in rig.client.status().message
    rig.enable()
    rig.wait_for(lambda: list(commands[-1].data) == GO, "commands again")


def test_a_needed_nan_stops_the_robot_and_is_named(rig, toy_model):
    robot, commands = start_commanding(rig, toy_model, timeout=1.0)
    robot.make = toy.standing_at([0.4, np.nan])
    wait_for_repeated_stop(rig, commands)
    assert "NaN" in rig.wait_status("stopped")
    assert np.isfinite([message.data for message in commands]).all()


def test_unfamiliar_input_stops_the_robot_but_is_still_predicted(rig, toy_model):
    robot, commands = start_commanding(rig, toy_model)
    predictions = rig.listen(JointState, "learner/prediction")
    robot.make = toy.standing_at([6.0, 0.0])
    rig.wait_state(enabled="false")
    wait_for_repeated_stop(rig, commands)
    assert "low confidence" in rig.client.enable(True).message
    assert rig.wait_more(predictions, 1)[0].velocity[0] != 0


def test_the_operator_overrides(rig, toy_model):
    _, commands = start_commanding(rig, toy_model, override_topic="joystick")
    resting, steering = TwistStamped(), TwistStamped()
    resting.header.stamp.sec, steering.twist.angular.z = 5, 0.1
    joystick = rig.stream(TwistStamped, "joystick", lambda _: resting)
    rig.wait_for(lambda: "no override" not in rig.client.status().message, "the joystick")
    rig.wait_more(commands, 50)
    assert list(commands[-1].data) == GO

    joystick.make = lambda _: steering
    wait_for_repeated_stop(rig, commands)
    rig.wait_status("override")
    assert "steering" in rig.client.enable(True).message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_sends_the_stop_before_the_node_ends(rig, toy_model, number):
    _, commands = start_commanding(rig, toy_model)
    rig.learner.send_signal(number)
    wait_for_repeated_stop(rig, commands)
    assert rig.learner.wait(PATIENT) == 0


def test_the_guard_stops_the_robot_when_the_learner_is_killed(rig, toy_model):
    _, commands = start_commanding(rig, toy_model, guard=True, guard_timeout=1.0)
    assert list(commands[-1].data) == GO
    rig.learner.kill()
    wait_for_repeated_stop(rig, commands)


def test_the_guard_shares_no_memory_that_a_dying_learner_could_leave_locked(rig, toy_model):
    start_commanding(rig, toy_model, guard=True)
    learner, guard = (
        Path(f"/proc/{node.pid}/maps").read_text() for node in (rig.learner, rig.guard)
    )
    assert "/dev/shm/fast" in learner
    assert "/dev/shm/fast" not in guard
    assert "shared memory" not in rig.log.read_text()


def test_a_new_guard_repeats_its_stop_while_it_has_not_found_every_listener(rig):
    rig.launch("guard_node", rig.write_config(toy.parameters(command=toy.command(guard_timeout=1))))
    commands = rig.listen(Float64MultiArray, "command")
    heartbeat = String(data=watch.encode(watch.Heartbeat("run", toy.JOINTS, "", STOP, listeners=2)))
    rig.wait_more(rig.listen(String, "learner/guard"), 1)
    rig.publisher(String, "learner/heartbeat").publish(heartbeat)
    assert all(list(message.data) == STOP for message in rig.wait_more(commands, 40))


def test_a_script_may_subscribe_to_the_commands_and_enable_at_once(rig, toy_model):
    start_commanding(rig, toy_model, guard=True)
    for _ in range(3):
        assert rig.client.enable(False).success
        rig.listen(Float64MultiArray, "command")
        answer = rig.client.enable(True)
        assert answer.success, answer.message


def test_enable_is_refused_while_the_guard_has_not_found_the_controller(rig, toy_model):
    rig.start(toy.parameters(model_path=toy_model, command=toy.command()))
    toy.drive(rig, toy.standing_at(toy.HOME))
    commands = rig.listen(Float64MultiArray, "command")
    report = watch.GuardReport(f"{rig.namespace}/command (array, velocity)", "", listeners=0)
    rig.stream(String, "learner/guard", lambda _: String(data=watch.encode(report)))
    rig.wait_status("the guard has found only 0 of 1")
    rig.wait_for(lambda: "try again" in rig.client.enable(True).message, "the refusal")
    assert not commands


def test_the_guard_finds_a_command_topic_that_is_private_to_the_learner(rig, toy_model):
    command = toy.command(topic="~/command", guard_timeout=1.0)
    rig.start(toy.parameters(model_path=toy_model, command=command), guard=True)
    toy.drive(rig, toy.standing_at(toy.HOME))
    commands = rig.listen(Float64MultiArray, "learner/command")
    rig.enable()
    rig.wait_more(commands, 5)
    rig.learner.kill()
    wait_for_repeated_stop(rig, commands)


def test_the_guard_holds_the_last_position_rather_than_zero(rig, toy_model):
    keys = {"mode": "position", "max_rate": [0.01, 0.01], "guard_timeout": 1.0}
    _, commands = start_commanding(rig, toy_model, guard=True, **keys)
    rig.wait_more(commands, 30)
    rig.learner.kill()
    rig.wait_for(lambda: [m.data for m in commands[-20:]] == [commands[-1].data] * 20, "a hold")
    assert np.all(np.diff([message.data for message in commands], axis=0) <= 0)  # never back
    assert commands[-1].data[0] > 0.2


def test_a_frozen_learner_is_stopped_while_time_is_paused_and_stays_disabled(rig, toy_model):
    command = toy.command(guard_timeout=1.0)
    rig.start(toy.parameters(model_path=toy_model, command=command, use_sim_time=True), guard=True)
    paused = Clock()
    paused.clock.sec = 7
    toy.drive(rig, lambda seconds: joint_state(toy.JOINTS, 1 + seconds, position=toy.HOME))
    assert "/clock" in rig.client.enable(True).message
    rig.stream(Clock, "/clock", lambda _: paused)
    commands = rig.listen(Float64MultiArray, "command")
    rig.enable()
    assert all(list(message.data) == GO for message in rig.wait_more(commands, 200))

    rig.learner.send_signal(signal.SIGSTOP)
    wait_for_repeated_stop(rig, commands)
    stopped = len(commands)
    rig.learner.send_signal(signal.SIGCONT)
    rig.wait_state(enabled="false")
    rig.wait_more(rig.listen(JointState, "learner/prediction"), 50)
    # The signal may have caught it in the middle of sending a command.
    after_thaw = [list(message.data) for message in commands[stopped:]]
    assert len(after_thaw) - after_thaw.count(STOP) <= 1
    assert after_thaw[-1] == STOP


def test_commands_go_on_through_a_fit_beside_a_fast_clock(rig, toy_model):
    command = toy.command(require_guard=False, fade=[0, 0])
    rig.start(toy.parameters(model_path=toy_model, command=command, use_sim_time=True))

    def clock(seconds):
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(round((1 + seconds) * 1e9), 10**9)
        return message

    rig.stream(Clock, "/clock", clock, rate=1000)
    toy.drive(rig, toy.moving(), rate=500)
    commands = rig.listen(Float64MultiArray, "command")
    rig.enable()
    assert rig.client.record(True).success
    rig.wait_rows(300)
    assert rig.client.record(False).success
    rig.wait_more(commands, 20)
    assert rig.client.state["fitting"] == "true"
    rig.wait_state(model_id="1", enabled="true")
    rig.wait_more(commands, 20)
    assert all(any(message.data) for message in commands)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_learner_stops_when_its_guard_ends(rig, toy_model, number):
    _, commands = start_commanding(rig, toy_model, guard=True)
    rig.guard.send_signal(number)
    wait_for_repeated_stop(rig, commands)
    assert "guard" in rig.wait_status("stopped")


def test_its_own_commands_are_never_recorded(rig, toy_model):
    parameters = toy.parameters(model_path=toy_model, command=toy.command(require_guard=False))
    parameters["signals"]["v"] = {"topic": "command", "field": "data", "timeout": PATIENT}
    rig.start(parameters)
    toy.drive(rig, toy.moving())
    commands = rig.listen(Float64MultiArray, "command")
    assert rig.client.record(True).success
    rig.enable()
    rig.wait_more(commands, 50)
    rig.wait_status("not learning from its own commands")
    rig.client.enable(False)
    wait_for_repeated_stop(rig, commands)

    rig.stream(Float64MultiArray, "command", lambda t: Float64MultiArray(data=[5.0 + t, 5.0]))
    rig.wait_rows(50)
    assert rig.client.record(False).success
    rig.wait_state(fitting="false")
    recording = read_skill(rig.data_dir / "default")
    assert np.vstack([episode.y for episode in recording.episodes]).min() >= 5
