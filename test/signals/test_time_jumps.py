import tracemalloc

import numpy as np
import pytest

from regression_node.signals.assembler import RowAssembler
from support.messages import WALL, Played, config_for, joints, play, signal, ticks

Q = signal("/x", names=["a"])
SLOPE = config_for({"q": Q, "qd": {**Q, "derivative": True}}, {"y": signal("/y", names=["a"])})


def both_topics(stamps, arrivals=None):
    """A position that rises at 2 a second of stamp, whatever the stamps do."""
    arrivals = arrivals or ticks(100, len(stamps) / 100, WALL)
    return [
        (arrival, topic, joints(stamp, "a", [2 * (stamp % 1000)]))
        for arrival, stamp in zip(arrivals, stamps, strict=True)
        for topic in ("/x", "/y")
    ]


@pytest.mark.parametrize("restart", [0.0, 2.0, 500.0])
@pytest.mark.parametrize("simulated", [False, True])
def test_a_jump_starts_an_episode_and_no_derivative_crosses_it(restart, simulated):
    stamps = ticks(100, 3) + ticks(100, 3, restart)
    played = play(SLOPE, both_topics(stamps, stamps if simulated else None))
    assert [i for i, row in enumerate(played.rows) if row.starts_episode] == [300]
    assert len(played.rows) == 600
    np.testing.assert_allclose(played.x[:, 1], 2, atol=1e-6)
    np.testing.assert_allclose(played.asked[:, 1], 2, atol=1e-6)
    np.testing.assert_array_equal(played.y[:, 0], played.x[:, 0])
    assert len(played.queries) == 596


@pytest.mark.parametrize("place", [0, 150])
@pytest.mark.parametrize("derivative", [False, True])
def test_it_recovers_from_one_stray_stamp(place, derivative):
    stamps = ticks(100, 3, 0.5)
    stamps.insert(place, 1.7e9)
    config = SLOPE if derivative else config_for({"q": Q}, {"y": signal("/y", names=["a"])})
    played = play(config, both_topics(stamps))
    np.testing.assert_allclose(played.time, ticks(100, 3, 0.5), atol=1e-6)
    assert sum(row.starts_episode for row in played.rows) == bool(place)
    assert played.assembler.input_problem(WALL + 3.01) is None


def test_late_and_repeated_messages_are_counted_and_break_nothing():
    stamps = ticks(100, 1, 1)
    stamps[50:50] = [stamps[47], stamps[49]]
    played = play(SLOPE, both_topics(stamps))
    np.testing.assert_allclose(played.time, ticks(100, 1, 1))
    assert played.jumps == 0
    assert played.assembler.dropped["out of order on /x"] == 1
    assert played.assembler.dropped["repeated stamp on /x"] == 1


def test_input_is_stale_after_the_receivers_clock_goes_back():
    played = play(SLOPE, both_topics(ticks(100, 1, 50), ticks(100, 1, 50)))
    assert played.assembler.input_problem(51.0) is None
    assert "stale" in played.assembler.input_problem(0.2)
    played.push([(0.3, "/y", joints(0.3, "a", [0.0]))])
    assert "stale" in played.assembler.input_problem(0.3)


def test_memory_is_bounded_while_an_output_never_comes():
    names = [f"j{i}" for i in range(200)]
    played = Played(RowAssembler(config_for({"q": signal("/x", names=names)}, {"y": signal("/y")})))
    played.assembler.answer_queries = False
    message = joints(0, names, np.ones(200))
    played.push((t, "/x", message) for t in ticks(1000, 6))
    tracemalloc.start()
    played.push((t, "/x", message) for t in ticks(1000, 9, 6))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 12e6  # the 9,000 messages hold 14 MB, and the earlier ones 10 MB
