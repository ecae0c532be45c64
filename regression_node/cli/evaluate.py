"""`regression evaluate`"""

from __future__ import annotations

from argparse import Namespace

from regression_node.cli.findings import findings_on
from regression_node.cli.long_work import progress_bars
from regression_node.cli.output import Result
from regression_node.cli.sources import read_for_model
from regression_node.cli.stored_model import StoredModel


def run(options: Namespace) -> Result:
    stored = StoredModel.open(options.model)
    with progress_bars():
        recording = read_for_model(stored, options)
        findings = findings_on(stored, recording)
    return findings.result(
        recording.rows, len(recording.episodes), dict(recording.dropped), recording.notes
    )
