"""The parameter table, and reading and checking a configuration against it."""
