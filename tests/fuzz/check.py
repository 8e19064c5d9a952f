"""Runs one random kernel beside its optimised self."""

import random
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

import polycl
from differential import DifferentialPair
from fuzz.kernels import generate
from fuzz.plan import Plan, plan_for
from fuzz.verdict import Fault, Trial
from polycl.frontend import parse
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import Machine
from polycl.polyhedral.search_space import propose


def is_intel(target):
    """Intel's compiler reorders floating-point sums, so there all data are whole numbers."""
    return "Intel" in (target.device or "")


def for_gpu(target):
    return replace(target, machine=Machine(kind="gpu"))


def case_for(seed, target, plan=None, *, coarsen=False):
    """Without a `plan`, the kernel has plain arithmetic and needs no options."""
    plan, wide = plan or Plan(), target.machine.kind == "gpu"
    plan = replace(plan, whole=plan.whole or is_intel(target))
    if wide or coarsen:
        plan = replace(plan, largest_group=None, force=True, in_boxes=False)
    return generate(seed, plan, wide=wide, coarsen=coarsen)


def prepare(seed, bench, *, gpu=False, coarsen=False, **choices):
    """The case of `seed`, and the target that it is optimised for. `choices` overrule its plan."""
    plan = replace(plan_for(seed), **choices)
    plan = replace(plan, options=tuple(filter(bench.accepts, plan.options)))
    target = bench.target(plan.options)
    target = for_gpu(target) if gpu else target
    case = case_for(seed, target, plan, coarsen=coarsen)
    return case, replace(target, machine=replace(target.machine, vector_bytes=case.vector_bytes))


def _steps(case, target):
    plan, rng = case.plan, random.Random(case.plan.layout_seed)
    if plan.layout_seed is None or plan.through_llvm:
        return []
    if plan.tunes_phases:
        return with_deep_stack(partial(_tuned_steps, case, target, rng))
    report = polycl.explain(case.source, target=target, options=plan.options, schedules={"k": []})
    kernel, steps = report.kernels[-1], []
    along = rng.choice(kernel.work_items)
    for phase in dict.fromkeys(s.name.partition("_")[0] for s in kernel.statements):
        steps += [f"vectorise {along} {rng.choice([2, 4, 8, 16])} {phase}"] * rng.randint(0, 1)
        steps += [f"jam {rng.choice(kernel.work_items)} {rng.choice([1, 1, 2, 3])} {phase}"]
    return steps


def _tuned_steps(case, target, rng):
    """A point of the tuner's search space at which all the costly phases have schedules."""
    module = parse(case.source, dialect=target.dialect, options=case.plan.options).module
    kernel = next(f for f in module.kernels if f.name == "k")
    setting, steps = {"model": 0}, []
    for _ in range(rng.randint(2, 4)):
        if not (found := propose(kernel, module, target.machine, False, setting)):
            break
        steps, knobs = found
        models = {name: 1 for name in knobs if name.startswith("model") and name not in setting}
        others = [name for name in knobs if not name.startswith("model")]
        setting |= models or {n: rng.choice(knobs[n]) for n in rng.sample(others, bool(others))}
    return [*steps]


def optimised(case, target):
    """polycl's result, and the launches as that wants them."""
    plan = case.plan
    optimize = partial(
        polycl.optimize,
        case.source,
        target=target,
        options=plan.options,
        force=plan.force,
        coarsen=case.coarsening,
        llvm_passes="sroa" if plan.through_llvm else "",
    )
    try:
        result = optimize(schedules={"k": _steps(case, target)} if plan.in_boxes else None)
    except polycl.InputError:  # A schedule that is asked for cannot be quietly refused.
        result = optimize()
    if not case.coarsening:
        return result, case.launches
    launches = []
    for old in case.launches:
        size, local = result.launches["k"].sizes(old["global_size"], old["local_size"])
        launches.append(old | {"global_size": size, "local_size": local})
    if result.launches["k"].factor > 1 and not result.launches["k"].needs_local_size:
        launches[-1]["local_size"] = None
    return result, launches


def check(case, target, bench):
    """Raises a `Fault`, or returns counts of what was transformed and how its launches went."""
    (result, launches), plan = optimised(case, target), case.plan
    remark = [remark for remark in result.remarks if remark.kernel == "k"][-1]
    counts = Counter({"kernels": 1, remark.identifier: 1})
    counts.update(["scheduled phases"] * ("by its schedule" in result.source))
    run = partial(bench.run, options=plan.options, specialised=plan.specialised)

    def run_output(launch):
        if not (plan.watched and remark.transformed) or case.coarsening:
            return run(result.source, launch)
        source = DifferentialPair(case.source, result.source, remark).watched()
        *found, ran = run(source, launch | {"args": [*launch["args"], np.zeros(1, np.int32)]})
        counts.update({"watched launches": 1, "fast launches": int(ran[0])})
        return found

    for old, new in list(zip(case.launches, launches, strict=True))[: 1 + 2 * remark.transformed]:
        try:
            counts[Trial(bench, case, old).judge(partial(run_output, new))] += 1
        except Fault as fault:
            shape = {key: value for key, value in new.items() if key != "args"}
            raise Fault(f"{fault}\n    {shape}") from None
    return counts
