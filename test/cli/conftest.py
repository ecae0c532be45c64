import json

import numpy as np
import pytest

from regression_node.cli.main import main
from support.logs import FIT_ARM, write_arm_log, write_reaches


class Command:
    """Runs `regression` in this process, in a folder of its own."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *arguments):
        self._capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *self._capsys.readouterr()

    def text(self, *arguments):
        status, output, errors = self.run(*arguments)
        assert status == 0, errors
        return output

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"), parse_constant=pytest.fail)

    def refusal(self, *arguments):
        status, output, errors = self.run(*arguments)
        assert (status, output, errors.count("\n")) == (2, "", 1), errors
        return errors


@pytest.fixture
def regression(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture(scope="session")
def arm(tmp_path_factory):
    """A folder with train.csv, new.csv, and arm.model, which learned from the first."""
    folder = tmp_path_factory.mktemp("arm")
    write_arm_log(folder / "train.csv")
    write_arm_log(folder / "new.csv", seed=1)
    fit = ["fit", str(folder / "train.csv"), *FIT_ARM, "--model", "gpr", "--set", "max_points=48"]
    assert main([*fit, "-o", str(folder / "arm.model")]) == 0
    return folder


@pytest.fixture(scope="session")
def reaches(tmp_path_factory):
    """The same for a motion: train.npz, new.npz and reach.model."""
    folder = tmp_path_factory.mktemp("reaches")
    write_reaches(folder / "train.npz", np.arange(4))
    write_reaches(folder / "new.npz", [7, 8])
    fit = ["fit", str(folder / "train.npz"), "--task", "motion", "--rate", "100"]
    assert main([*fit, "-o", str(folder / "reach.model")]) == 0
    return folder
