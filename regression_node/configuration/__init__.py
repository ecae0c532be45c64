"""The parameter table, and reading and checking a configuration against it."""

from regression_node.configuration.parsing import load_config, parse_config

__all__ = ["load_config", "parse_config"]
