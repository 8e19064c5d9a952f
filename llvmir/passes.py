"""Runs LLVM's optimiser on a module, as far as llvmlite offers it."""

import re

from polycl.ir.diagnostics import InputError
from polycl.llvmir.modules import llvm

_LEVEL = re.compile(r"O([0-3])|default<O([0-3])>")
# The name that `opt -passes` knows, and llvmlite's. Its only value numbering is the new one.
_PASSES = {
    "adce": "aggressive_dce",
    "aggressive-instcombine": "aggressive_instcombine",
    "always-inline": "always_inliner",
    "argpromotion": "argument_promotion",
    "break-crit-edges": "break_critical_edges",
    "constmerge": "constant_merge",
    "dce": "dead_code_elimination",
    "deadargelim": "dead_arg_elimination",
    "dse": "dead_store_elimination",
    "globaldce": "global_dead_code_eliminate",
    "globalopt": "global_opt",
    "gvn": "new_gvn",
    "instcombine": "instruction_combine",
    "instnamer": "instruction_namer",
    "ipsccp": "ipsccp",
    "jump-threading": "jump_threading",
    "lcssa": "lcssa",
    "loop-deletion": "loop_deletion",
    "loop-reduce": "loop_strength_reduce",
    "loop-rotate": "loop_rotate",
    "loop-simplify": "loop_simplify",
    "loop-unroll": "loop_unroll",
    "loop-unroll-and-jam": "loop_unroll_and_jam",
    "lower-switch": "lower_switch",
    "memcpyopt": "mem_copy_opt",
    "mergereturn": "unify_function_exit_nodes",
    "newgvn": "new_gvn",
    "partial-inliner": "partial_inliner",
    "reassociate": "reassociate",
    "reg2mem": "register_to_memory",
    "sccp": "sccp",
    "simplifycfg": "simplify_cfg",
    "sink": "sinking",
    "sroa": "sroa",
    "strip-dead-prototypes": "strip_dead_prototype",
    "tailcallelim": "tail_call_elimination",
}


def check_pipeline(pipeline: str) -> None:
    """Raises `InputError` unless each comma-separated name is a level or a known pass."""
    for name in _names(pipeline):
        if name not in _PASSES and not _LEVEL.fullmatch(name):
            known = ", ".join(("O0", "O1", "O2", "O3", *_PASSES))
            raise InputError.at(None, f"unknown LLVM pass '{name}'; there are {known}")


def run_passes(module: llvm.ModuleRef, pipeline: str) -> None:
    """Optimise `module` in place. Vectorising is left to the device's compiler."""
    check_pipeline(pipeline)
    # llvmlite insists on a machine, and has none for SPIR. Only its costs are consulted.
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    for name in _names(pipeline):
        level = _LEVEL.fullmatch(name)
        tuning = llvm.create_pipeline_tuning_options(int(level[1] or level[2]) if level else 2)
        tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(machine, tuning)
        if level:
            manager = builder.getModulePassManager()
        else:
            manager = llvm.create_new_module_pass_manager()
            getattr(manager, f"add_{_PASSES[name]}_pass")()
        manager.run(module, builder)


def _names(pipeline: str) -> list[str]:
    return [name.strip() for name in pipeline.split(",")]
