"""Keys that tell whether earlier work still holds."""
