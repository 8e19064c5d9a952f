"""Runs several iterations of a loop at once: as the lanes of vectors, and by unroll-and-jam."""
