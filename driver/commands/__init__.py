"""The commands. Each hands its arguments to the driver and shows the result."""

# Exit statuses
FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130
