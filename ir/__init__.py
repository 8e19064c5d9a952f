"""The typed, structured, immutable IR that every other part of polycl speaks.

`types` and `nodes` define it. `rewrite` walks it, `build` makes well-typed pieces of it, `verify`
checks it and `dump` shows it. `constants` has what every stage folds with.
"""
