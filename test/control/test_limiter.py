import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regression_node import DataError
from regression_node.control.limiter import Limiter, fade_gain
from support.commands import command_settings

steps = st.lists(
    st.tuples(st.floats(-1e300, 1e300), st.floats(0, 1), st.floats(-1, 0.5)),
    min_size=1,
    max_size=30,
)


@pytest.mark.parametrize("mode", ["velocity", "position"])
@given(steps=steps)
def test_any_targets_stay_within_the_limits_and_the_rate(mode, steps):
    limiter = Limiter(command_settings(mode=mode, max_rate=[2, 3]), np.zeros(2))
    last = np.zeros(2)
    for target, gain, dt in steps:
        command = limiter.next_command(np.array([target, -target]), gain, dt)
        assert np.all(np.abs(command) <= 1)
        assert np.all(np.abs(command - last) <= np.array([2, 3]) * max(dt, 0) + 1e-12)
        last = command


def test_a_velocity_fades_to_zero_with_confidence():
    limiter = Limiter(command_settings(), None)
    commands = [
        limiter.next_command(np.array([0.8, 5.0]), fade_gain(confidence, (0.2, 0.6)), 0.01).tolist()
        for confidence in (0.9, 0.4, 0.1, np.nan)
    ]
    assert np.allclose(commands, [[0.8, 1], [0.4, 0.5], [0, 0], [0, 0]])


def test_a_position_fades_to_a_hold_at_any_rate():
    def after_one_second(gain, rate):
        limiter = Limiter(command_settings(mode="position"), np.array([0.5, 0.5]))
        for _ in range(rate):
            limiter.next_command(np.array([1.0, 1.0]), gain, 1 / rate)
        return limiter.stop_command()[0]

    assert after_one_second(0.0, 100) == 0.5
    assert 0.5 < after_one_second(0.1, 100) < after_one_second(0.5, 100) < 1
    assert after_one_second(0.1, 1000) == pytest.approx(after_one_second(0.1, 10))


def test_no_position_is_made_up_for_a_stop():
    limiter = Limiter(command_settings(mode="position"), None)
    assert limiter.next_command(np.ones(2), 0.0, 0.01) is None
    assert limiter.stop_command() is None


def test_nan_never_becomes_a_command():
    with pytest.raises(DataError, match="not finite"):
        Limiter(command_settings(), None).next_command(np.array([0, np.nan]), 1.0, 0.01)
