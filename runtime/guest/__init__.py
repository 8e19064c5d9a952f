"""What runs inside a user's PyOpenCL program, under `polycl run` and `polycl capture`.

The program may live in another environment, without polycl. So this package imports only itself,
the standard library, NumPy and pyopencl, and keeps to Python 3.9. Whatever fails in it, the program
goes on as it would have without it.

`sitecustomize` waits for pyopencl to be imported, and `wire` reaches the `polycl` process, here
called the host. `builds` describes a build to it, and `substitute` builds what it answers.
`recorder` sends it launches, made of what `arguments` remembers and `snapshot` copies.
"""
