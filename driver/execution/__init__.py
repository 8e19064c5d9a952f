"""Where work runs: in sandboxed child processes, and on an executor's threads or machines."""
