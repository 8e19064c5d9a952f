"""Turns a scheduled model back into IR: loops, the guard, the fallback and the kernel."""
