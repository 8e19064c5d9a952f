from polycl.frontend import parse
from polycl.ir.dump import dump

SOURCE = """
typedef struct { float2 at; } Point;
__kernel void k(__global Point *p, char n) {
    for (int i = 0; i < N; i++)
        if (n) p[i].at.y *= 2; else return;
}
"""
EXPECTED = """\
module OpenCL C 1.2, 64-bit addresses
assume N is 4
type struct _ {at: float2}
type Point = struct _
kernel k(p: ptr<global Point>, n: char) -> void
  for var i: int = 0:int; (< i:int 4:int):int; (post++ i:int):int
    if n:char
      (*=<float> (.s1 (.at (index p:ptr<global Point> i:int):Point):float2):float \
(implicit 2:int):float):float
    else
      return
"""


def test_dump():
    assert dump(parse(SOURCE, options=["-DN=4"]).module) == EXPECTED
