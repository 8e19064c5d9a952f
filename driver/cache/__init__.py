"""Work that is kept for later: fingerprints that tell whether it still holds, and the journal.

The files themselves are in a `runtime.user_cache.Store`, which the runtime needs too.
"""
