"""The whole path on a real arm's data: taught over topics, and scored on what it publishes."""

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from support.ros import PATIENT, joint_state

JOINTS = [f"joint{number}" for number in range(1, 8)]
RIDGE_NMSE = 0.185  # scikit-learn's RidgeCV on the same split
PERIOD = 0.11  # seconds between the rows' stamps
IN_FLIGHT = 5  # rows sent but not yet answered


def parameters(model):
    def signal(topic, field):
        kind = "sensor_msgs/msg/JointState"
        return {"topic": topic, "type": kind, "field": field, "names": JOINTS, "timeout": PATIENT}

    signals = {
        "q": signal("joints", "position"),
        "qd": signal("joints", "velocity"),
        "qdd": signal("accelerations", "position"),
        "tau": signal("joints", "effort"),
    }
    return {"model": model, "inputs": ["q", "qd", "qdd"], "outputs": ["tau"], "signals": signals}


@pytest.mark.parametrize("model", ["gmr", "gpr", "svr"])
def test_torques_beat_ridge_and_their_intervals_cover(rig, robot_data, model):
    data = np.load(robot_data / "dynamics/sarcos.npz")
    X, Y = data["X"], data["Y"]
    split = int(0.8 * len(X))
    rig.start(parameters(model))

    def messages(row):
        stamp, effort = 100 + row * PERIOD, Y[row] if row < split else []
        return (
            joint_state(JOINTS, stamp, position=X[row, :7], velocity=X[row, 7:14], effort=effort),
            joint_state(JOINTS, stamp, position=X[row, 14:]),
        )

    publishers = [rig.publisher(JointState, topic) for topic in ("joints", "accelerations")]

    def send(row):
        for publisher, message in zip(publishers, messages(row), strict=True):
            publisher.publish(message)

    assert rig.client.record(True).success
    for row in range(split):
        send(row)
        if row % 20 == 0:
            rig.client.status()  # its answer shows that the learner has kept up
    rig.finish_recording()

    means = rig.listen(JointState, "learner/prediction")
    variances = rig.listen(JointState, "learner/variance")
    rig.client.status()
    for row in range(split, len(X)):
        send(row)
        if row % IN_FLIGHT == 0:
            rig.client.status()

    def by_row(answers):
        stamps = [each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in answers]
        rows = [round((stamp - 100) / PERIOD) for stamp in stamps]
        return {row: each.effort for row, each in zip(rows, answers, strict=True) if row >= split}

    rig.wait_for(
        lambda: len(X) - 1 in by_row(means[-1:]).keys() & by_row(variances[-1:]), "the end"
    )
    mean, variance = by_row(means), by_row(variances)
    rows = sorted(mean.keys() & variance.keys())
    errors = np.array([mean[row] for row in rows]) - Y[rows]
    answered = len(rows) / (len(X) - split)
    nmse = np.mean(np.mean(errors**2, axis=0) / Y.var(axis=0))
    coverage = np.mean(np.abs(errors) <= 1.96 * np.sqrt([variance[row] for row in rows]))
    print(f"{model}: answered {answered:.1%}, nMSE {nmse:.4f}, coverage {coverage:.1%}")
    assert means[-1].name == JOINTS
    assert answered >= 0.99
    assert nmse < RIDGE_NMSE
    assert 0.85 <= coverage <= 0.99
