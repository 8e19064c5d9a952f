"""Runs two versions of kernels on the same launches, then checks and times them.

A `session` takes `pairs` of files and hands out two kinds of task. `preparing` compiles a pair and
plans its launches, and a `trial` runs one of them, with `checking` and `timing`. The `baseline`
judges the `results`, and `reports` writes them.
"""
