"""Optimising and recording the kernels of a user's own program.

`process` starts the program with the OpenCL layer of `runtime/layer`, whose calls go to a host. All
hosts know the program's `builds`, its `devices`, and what `host_caches` hide.

- For `running`, the host is the `director`. It keeps a `profile`, which the `ledger` carries from
  run to run. It has `trials` held of each hot kernel's `versions`, or lets `replacing` take over.
- For `capturing`, the host is a `recording`.
- For tuning, it is `sampling`.
"""
