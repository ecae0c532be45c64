"""Rows and queries from topics with different rates, clocks and delays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regression_node.signals.assembler import RowAssembler
from support.messages import (
    WALL,
    Played,
    by_arrival,
    config_for,
    joints,
    numbers,
    play,
    signal,
    ticks,
    twist,
)

X, Y = signal("/x", names=["a"]), signal("/y", names=["a"])
X_TO_Y = config_for({"x": X}, {"y": Y})
TWO_INPUTS = config_for({"x": X, "y": Y}, {"out": signal("/x", "effort", names=["a"])})
STICK = signal("/stick", "linear.x")


def ramp(topic, times, stamp=lambda t: WALL + t, delay=0.0):
    """Each message's value is the true time of its measurement."""
    return [(WALL + t + delay, topic, joints(stamp(t), "a", [t], effort=[t])) for t in times]


@pytest.mark.parametrize("delay", [0.0, 0.08, 0.2])
def test_stamps_undo_a_delay_in_transport(delay):
    played = play(
        X_TO_Y, by_arrival(ramp("/x", ticks(100, 3)), ramp("/y", ticks(30, 3.1), delay=delay))
    )
    assert len(played.rows) == 300
    np.testing.assert_allclose(played.y, played.x, atol=1e-5)
    assert played.assembler.notes() == ["/x is aligned by stamp", "/y is aligned by stamp"]


@pytest.mark.parametrize(
    ("stamp", "note"),
    [
        (lambda t: WALL + t + 0.77, "0.77 s ahead of"),
        (lambda t: WALL + t - 0.77, "0.77 s behind"),
        (lambda t: WALL + t + 0.4, "0.40 s ahead of"),
        (lambda t: 5 + t, "1699999995.00 s behind"),
        (lambda t: 5 + t / 2, "behind"),
        (lambda t: 0, "zero stamps"),
        (lambda t: WALL, "repeats its stamp"),
        (lambda t: WALL * (round(t * 100) % 2) + t + 1, "erratic"),
    ],
)
@pytest.mark.parametrize("config", [X_TO_Y, TWO_INPUTS])
def test_another_clock_is_aligned_by_arrival(config, stamp, note):
    times = ticks(100, 4)
    played = play(config, by_arrival(ramp("/x", times), ramp("/y", times, stamp, delay=1e-4)))
    assert len(played.rows) >= 390
    assert not any(row.starts_episode for row in played.rows)
    assert np.ptp(np.hstack([played.x, played.y]), axis=1).max() < 0.011
    assert 365 <= len(played.queries) <= 400
    assert np.ptp(played.asked, axis=1).max() < 0.011
    (line,) = [line for line in played.assembler.notes() if line.startswith("/y")]
    assert note in line
    assert "by arrival" in line


def test_a_burst_on_another_clock_is_spread_out_again():
    late = [(WALL + max(t, 2.2) if 2 < t < 2.2 else a, topic, message)
            for t, (a, topic, message) in
            zip(ticks(50, 4), ramp("/y", ticks(50, 4), lambda t: 9 + t), strict=True)]  # fmt: skip
    played = play(X_TO_Y, by_arrival(ramp("/x", ticks(100, 3.9)), late))
    assert len(played.rows) == 390
    np.testing.assert_allclose(played.y, played.x, atol=0.006)


@given(st.lists(st.integers(1, 150), min_size=1), st.sampled_from([0.0, 1e-4, 3e-3]), st.booleans())
def test_equal_stamps_give_one_row_and_one_query_whatever_the_interleaving(runs, pause, from_zero):
    stamp = (lambda t: t) if from_zero else (lambda t: WALL + t)
    streams = [ramp(topic, ticks(9, 200 / 9), stamp) for topic in ("/x", "/y")]
    order = []
    for turn, run in enumerate([*runs, 200, 200]):
        order += streams[turn % 2][:run]
        del streams[turn % 2][:run]
    played = play(TWO_INPUTS, [(50 + i * pause, *event[1:]) for i, event in enumerate(order)])
    expected = np.column_stack([ticks(9, 200 / 9)] * 2)
    np.testing.assert_array_equal(played.asked, expected)
    np.testing.assert_array_equal(played.x, expected)
    stamps = [query.sec + query.nanosec * 1e-9 for query in played.queries]
    np.testing.assert_allclose(stamps, stamp(expected[:, 0]), atol=2e-6, rtol=0)


def test_a_lost_twin_loses_its_row_and_mixes_nothing():
    times = ticks(100, 2)
    xs = [event for i, event in enumerate(ramp("/x", times)) if i % 7]
    ys = [event for i, event in enumerate(ramp("/y", times)) if i % 11 != 5]
    played = play(TWO_INPUTS, by_arrival(ys, xs))
    both = [[t, t] for i, t in enumerate(times) if i % 7 and i % 11 != 5]
    np.testing.assert_array_equal(played.asked, both)
    np.testing.assert_array_equal(played.x, both)


def test_a_twin_that_waited_too_long_is_stale_input():
    xs, ys = ramp("/x", ticks(100, 3)), ramp("/y", ticks(100, 2), delay=1.0)
    played = play(TWO_INPUTS, by_arrival(xs, ys))
    assert "matching stamps" in played.assembler.input_problem(WALL + 3)


@pytest.mark.parametrize("fast", ["/x", "/y"])
def test_the_fastest_input_sets_the_pace(fast):
    slow = "/y" if fast == "/x" else "/x"
    played = play(TWO_INPUTS, by_arrival(ramp(slow, ticks(20, 4)), ramp(fast, ticks(200, 4))))
    settled = played.asked[played.asked.max(axis=1) >= 1]
    assert len(settled) == 600
    assert np.ptp(settled, axis=1).max() < 0.05
    assert len(played.rows) == 800


def test_a_fast_replay_keeps_the_stamps_alignment():
    events = by_arrival(ramp("/x", ticks(100, 20)), ramp("/y", ticks(13, 20.2)))
    played = play(X_TO_Y, [(7 + (arrival - WALL) / 20, *rest) for arrival, *rest in events])
    assert len(played.rows) == 2000
    np.testing.assert_allclose(played.y, played.x, atol=1e-5)


def test_paused_time_keeps_the_order_of_messages_without_stamps():
    config = config_for({"x": signal("/x", "data")}, {"y": signal("/y", "data")})
    events = [(3.0, topic, numbers([i])) for i in range(300) for topic in ("/x", "/y")]
    played = play(config, events)
    assert len(played.rows) == len(played.queries) == 300
    np.testing.assert_array_equal(played.y, played.x)


def stick(times, value):
    return [(WALL + t, "/stick", twist(value(t))) for t in times]


def test_a_slow_command_is_held_and_never_blended():
    events = by_arrival(stick(ticks(2, 5), lambda t: 1 + t), ramp("/x", ticks(100, 5)))
    played = play(config_for({"x": X}, {"y": STICK}), events)
    assert len(played.rows) == 500
    np.testing.assert_array_equal(played.y, 1 + np.floor(played.x * 2 + 1e-6) / 2)


@pytest.mark.parametrize(
    ("last", "keys", "rows"), [(0, {}, 500), (1, {}, 131), (1, {"timeout": 9}, 500)]
)
def test_a_silent_joystick_counts_only_if_released_or_within_its_timeout(last, keys, rows):
    commands = stick(ticks(10, 1.1), lambda t: last if t >= 1 else 0.5)
    events = by_arrival(commands, ramp("/x", ticks(100, 5)))
    played = play(config_for({"x": X}, {"y": {**STICK, **keys}}), events)
    assert len(played.rows) == pytest.approx(rows, abs=1)
    assert (played.y[played.x > 1] == last).all()
    assert (played.assembler.output_problem(WALL + 5) is None) == (rows == 500)


def test_a_silent_input_stops_the_queries_even_at_zero():
    config = config_for({"x": X, "stick": STICK}, {"y": signal("/x", "effort")})
    played = Played(RowAssembler(config))
    played.push(by_arrival(stick(ticks(10, 1.1), lambda t: 0.0), ramp("/x", ticks(100, 1.2))))
    assert played.assembler.input_problem(WALL + 1.2) is None
    played.push(ramp("/x", ticks(100, 1, start=1.2)))
    assert played.asked[-1, 0] == pytest.approx(1.3, abs=0.011)
    assert "/stick is stale" in played.assembler.input_problem(WALL + 2.2)


def test_an_outputs_first_message_neither_spoils_nor_renews_the_inputs():
    played = Played(RowAssembler(config_for({"q": signal("/x")}, {"y": signal("/y", "data")})))
    played.push((t, "/x", joints(t, "a", [t])) for t in ticks(100, 1, 1))
    played.push([(2.0, "/y", numbers([1.0]))])
    assert played.assembler.schema is not None
    assert played.assembler.input_problem(2.0) is None
    assert "stale" in played.assembler.input_problem(2.095)


def test_one_outage_does_not_stretch_the_timeout():
    played = play(X_TO_Y, ramp("/x", [*ticks(100, 0.1), *ticks(100, 0.03, start=60)]))
    assert played.assembler.input_problem(WALL + 60.1) is None
    assert "stale" in played.assembler.input_problem(WALL + 60.2)


def test_rows_start_when_collecting_starts_and_flush_repeats_none():
    played = Played(RowAssembler(config_for({"x": X}, {"y": STICK})))
    played.assembler.collect_rows = False
    played.push(stick([0.0], lambda t: 0.0) + ramp("/x", ticks(100, 2)))
    played.assembler.collect_rows = True
    for second in (2, 3):
        played.push(ramp("/x", ticks(100, 1, start=second)))
        played.rows += played.assembler.flush()
    np.testing.assert_allclose(played.x[:, 0], ticks(100, 2, start=2))
