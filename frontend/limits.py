"""How much input is too much. `docs/language.md` states these figures."""

SOURCE_BYTES = 16 << 20
TREE_DEPTH = 25_000
TREE_NODES = 2_000_000
BRACKET_DEPTH = 512
CLANG_SECONDS = 20
CLANG_MEMORY_BYTES = 320 << 20
REPORTED_ERRORS = 20
REPORTED_NOTES = 4
