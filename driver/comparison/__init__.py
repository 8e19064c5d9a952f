"""Runs two versions of kernels on the same launches, then checks and times them.

A `session` takes `pairs` of files and hands out two kinds of task. `preparing` compiles a pair and
plans its launches, and a `trial` runs one of them on the `bench`, with `checking` and `timing`. The
`journal` keeps what is done, the `baseline` judges the `results`, and `reports` writes them.
"""
