"""The `regression` command and its report."""
