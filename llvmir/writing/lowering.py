"""The one lowering of SIMT operations: a row for each operation, and a column for each target.

A cell is `RUNTIME` if the target's runtime has the builtin, or its back end knows it by name. Any
other is the body of a function in LLVM's text, with the arguments `%0` and `%1` and the result
`%r`. Semicolons part its instructions.
"""

from polycl.ir.simt import Op

COLUMNS = ("spir64", "spirv64", "nvptx64", "amdgcn")
RUNTIME = "runtime"


def _by_dimension(read: str, beyond: int, t: str = "i32") -> str:
    """`read` computes `%{d}`, of type `t`, for dimension `d` with number `i`."""
    steps, last = list[str](), str(beyond)
    for i, d in enumerate("xyz"):
        steps += [read.format(d=d, i=i), f"%is.{d} = icmp eq i32 %0, {i}"]
        steps.append(f"%or.{d} = select i1 %is.{d}, {t} %{d}, {t} {last}")
        last = f"%or.{d}"
    return "; ".join([*steps, f"%r = {'bitcast' if t == 'i64' else 'zext'} {t} {last} to i64"])


def _register(name: str, beyond: int) -> str:
    return _by_dimension(f"%{{d}} = call i32 @llvm.{name}.{{d}}()", beyond)


def _field(name: str, block: str, t: str, first: int) -> str:
    """Element `first + i` of a `block` that the runtime fills, taken as an array of `t`."""
    return (
        f"%{name}.block = call ptr addrspace(4) @llvm.amdgcn.{block}.ptr();"
        f"%{name}.at = getelementptr [1 x {t}], ptr addrspace(4) %{name}.block, i64 {first}, "
        f"i64 {{i}}; %{name} = load {t}, ptr addrspace(4) %{name}.at, !invariant.load !{{{{}}}}"
    )


def _as_mask(value: str, t: str) -> str:
    return f"%wide = zext {t} {value} to i128; %r = bitcast i128 %wide to <4 x i32>"


def _fenced(scope: str, barrier: str) -> str:
    fence = f'fence syncscope("{scope}")'
    return f"{fence} release; call void @llvm.amdgcn.{barrier}(); {fence} acquire"


_SREG = "nvvm.read.ptx.sreg"
_ACTIVE = "%active = call i32 @llvm.nvvm.activemask()"
_SHUFFLE = "%r = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %active, i32 %0, i32 {}, i32 31)"
_PREDICATE = "%holds = icmp ne i32 %0, 0"

TABLE: dict[Op, dict[str, str]] = {
    Op.LOCAL_ID: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": _register(f"{_SREG}.tid", 0),
        "amdgcn": _register("amdgcn.workitem.id", 0),
    },
    Op.LOCAL_SIZE: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": _register(f"{_SREG}.ntid", 1),
        "amdgcn": _by_dimension(_field("{d}", "dispatch", "i16", 2), 1, "i16"),
    },
    Op.GROUP_ID: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": _register(f"{_SREG}.ctaid", 0),
        "amdgcn": _register("amdgcn.workgroup.id", 0),
    },
    Op.GROUP_COUNT: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": _register(f"{_SREG}.nctaid", 1),
        "amdgcn": _by_dimension(_field("{d}", "implicitarg", "i32", 0), 1),
    },
    Op.GLOBAL_OFFSET: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "%r = add i64 0, 0",
        "amdgcn": _by_dimension(_field("{d}", "implicitarg", "i64", 5), 0, "i64"),
    },
    Op.DIMENSIONS: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "".join(
            f"%n.{d} = call i32 @llvm.{_SREG}.ntid.{d}();"
            f"%g.{d} = call i32 @llvm.{_SREG}.nctaid.{d}();"
            f"%{d} = or i32 %n.{d}, %g.{d}; %has.{d} = icmp ugt i32 %{d}, 1;"
            for d in "yz"
        )
        + "%low = select i1 %has.y, i32 2, i32 1; %r = select i1 %has.z, i32 3, i32 %low",
        "amdgcn": _field("setup", "dispatch", "i16", 1).format(i=0)
        + "; %bits = and i16 %setup, 3; %r = zext i16 %bits to i32",
    },
    Op.BARRIER: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
        "amdgcn": _fenced("workgroup", "s.barrier"),
    },
    Op.FENCE: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "call void @llvm.nvvm.membar.gl()",
        "amdgcn": 'fence syncscope("agent") acq_rel',
    },
    Op.LANE_ID: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": f"%r = call i32 @llvm.{_SREG}.laneid()",
        "amdgcn": "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0);"
        "%r = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)",
    },
    Op.LANE_COUNT: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "%r = add i32 32, 0",
        "amdgcn": "%r = call i32 @llvm.amdgcn.wavefrontsize()",
    },
    Op.LANE_BARRIER: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": "call void @llvm.nvvm.bar.warp.sync(i32 -1)",
        "amdgcn": _fenced("wavefront", "wave.barrier"),
    },
    Op.BALLOT: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": f"{_ACTIVE}; {_PREDICATE};"
        "%votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %active, i1 %holds);"
        + _as_mask("%votes", "i32"),
        "amdgcn": f"{_PREDICATE}; %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %holds);"
        + _as_mask("%votes", "i64"),
    },
    Op.SHUFFLE: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": f"{_ACTIVE}; {_SHUFFLE.format('%1')}",
        "amdgcn": "%at = shl i32 %1, 2; %r = call i32 @llvm.amdgcn.ds.bpermute(i32 %at, i32 %0)",
    },
    Op.READ_FIRST_LANE: {
        "spir64": RUNTIME,
        "spirv64": RUNTIME,
        "nvptx64": f"{_ACTIVE}; %first = call i32 @llvm.cttz.i32(i32 %active, i1 true);"
        + _SHUFFLE.format("%first"),
        "amdgcn": "%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %0)",
    },
}
