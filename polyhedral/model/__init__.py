"""The polyhedral model of a kernel: statements, their domains and accesses, and a schedule tree."""
