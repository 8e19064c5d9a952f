"""Turns a scheduled model back into IR: loops, vectors, the guard, the fallback and the kernel."""
