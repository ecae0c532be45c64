"""The heartbeat, on a wall clock of the test's own."""

import numpy as np
import pytest

from regression_node.control import watch
from regression_node.control.commander import Commander
from regression_node.control.routing import Route
from support.commands import command_settings
from support.offline import Outside


@pytest.fixture
def guarded():
    outside, heartbeats = Outside(), []
    commander = Commander(command_settings(), outside, heartbeats.append)
    commander.on_guard_report(watch.encode(watch.GuardReport(outside.description, "")), 0.0)
    commander.start(Route(["a", "b"], [0, 1], ""), None, 0.0, 0.0)
    return commander, outside.commands, heartbeats


def test_a_long_burst_of_commands_keeps_the_heartbeat_going(guarded):
    commander, commands, heartbeats = guarded
    for wall in np.arange(200) * 0.001:
        commander.command(np.full(2, 0.5), 1.0, wall, wall)
    assert commander.enabled
    assert len(commands) == 200
    assert 8 <= len(heartbeats) <= 20


def test_a_learner_that_thaws_sends_only_the_stop(guarded):
    commander, commands, _ = guarded
    commander.command(np.full(2, 0.5), 1.0, 0.08, 0.08)
    assert "stalled for 0.080 s" in commander.stop_reason
    assert commands == [[0, 0]]
