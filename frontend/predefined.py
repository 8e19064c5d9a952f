"""Makes clang stand in for a device's compiler: its arguments, and the text that comes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from polycl.frontend import limits
from polycl.frontend.libclang import encode
from polycl.frontend.options import LANGUAGE_FLAGS, BuildOptions
from polycl.frontend.standard import Header, standard_header
from polycl.frontend.unit import Invocation
from polycl.ir.environment import Macro
from polycl.ir.target import Dialect

STANDARD_FILE = "/<OpenCL C>"
OPTIONS_FILE = "/<build options>"
SYMBOL_PREFIX = "__polycl_symbol_"

# clang reports each use of a deprecated macro, however deep inside other macros it happens.
USE_OF_MACRO = "-Wdeprecated-pragma"

_COMPILER_MACROS = ("__OPENCL_C_VERSION__", "__ENDIAN_LITTLE__", "__FAST_RELAXED_MATH__")
_BASELINE_MACROS = ("__SPIR__", "__SPIR32__", "__SPIR64__", "__SPIR", "__SPIR32", "__SPIR64")
_SUB_GROUPS = frozenset({"cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups"})
_FEATURES_OF_2_0 = (
    "atomic_order_acq_rel",
    "atomic_order_seq_cst",
    "atomic_scope_all_devices",
    "atomic_scope_device",
    "device_enqueue",
    "generic_address_space",
    "images",
    "pipes",
    "program_scope_global_variables",
    "read_write_images",
    "work_group_collective_functions",
)
# Mistakes that clang 18 rejects, and that the older compilers in most runtimes only warn of.
_TOLERATED = ("int-conversion", "implicit-int", "incompatible-function-pointer-types")


@dataclass(frozen=True, slots=True)
class Setup:
    """Everything but the source that decides how it is read. `symbols` stay unexpanded.

    `predefined` are macros to define as 1, beside the dialect's.
    """

    dialect: Dialect
    options: BuildOptions
    symbols: tuple[str, ...] = ()
    predefined: tuple[str, ...] = ()

    @property
    def version(self) -> int:
        return self.options.language_version or self.dialect.language_version

    @property
    def header(self) -> Header:
        return standard_header(self.version, self.dialect.extensions)

    @property
    def has_generic_space(self) -> bool:
        return "__opencl_c_generic_address_space" in self._features()

    @property
    def undefined_macros(self) -> tuple[str, ...]:
        """Macros that clang defines and the device's compiler, under these options, does not."""
        foreign = () if self.dialect == Dialect() else _BASELINE_MACROS
        return (
            *self.options.undefined,
            *(n for n in foreign if n not in dict(self.dialect.macros)),
        )

    @property
    def option_macros(self) -> dict[str, Macro]:
        """The `-D`s that take effect. A vendor's header is read later, and so overrides them."""
        overridden = {*self.header.constants.values(), *self.symbols}
        return {m.name: m for m in self.options.macros if m.name not in overridden}

    def invocation(
        self,
        main: str,
        files: Sequence[tuple[str, bytes]],
        *,
        constant_symbols: bool = True,
        error_limit: int = limits.REPORTED_ERRORS,
    ) -> Invocation:
        """How to parse `main`. All other `files` are read before it, in order.

        An `error_limit` of 0 is none.
        """
        lines = (*self._option_lines(), *self._symbol_lines(constant_symbols), "")
        texts = {
            STANDARD_FILE: self.header.text + encode("\n".join((*self._device_lines(), ""))),
            OPTIONS_FILE: encode("\n".join(lines)),
        }
        texts |= {n if n == main else str(Path(n).absolute()): text for n, text in files}
        first = [word for name in texts if name != main for word in ("-include", name)]
        return Invocation(main, texts, (*self._arguments(), f"-ferror-limit={error_limit}", *first))

    def _features(self) -> tuple[str, ...]:
        if self.version == 200:
            return tuple(f"__opencl_c_{name}" for name in _FEATURES_OF_2_0)
        if self.version < 200:
            return ()
        # clang insists that a feature and the extension that it replaces go together.
        paired = [
            n for n in ("fp64", "3d_image_writes") if f"cl_khr_{n}" in self.dialect.extensions
        ]
        implied = ["int64", *paired]
        if "3d_image_writes" in paired or "__IMAGE_SUPPORT__" in dict(self.dialect.macros):
            implied.append("images")
        return tuple(dict.fromkeys((*self.dialect.features, *(f"__opencl_c_{n}" for n in implied))))

    def _arguments(self) -> Iterator[str]:
        enabled = "".join(f",+{name}" for name in (*self.dialect.extensions, *self._features()))
        yield from ("-x", "cl", f"-cl-std=CL{self.version // 100}.{self.version // 10 % 10}")
        yield from ("-target", "spir64" if self.dialect.address_bits == 64 else "spir")
        yield from ("-cl-no-stdinc", "-nostdinc", "-Xclang", "-fdeclare-opencl-builtins")
        yield from ("-Xclang", f"-cl-ext=-all{enabled}", "-fno-spell-checking")
        yield f"-fbracket-depth={limits.BRACKET_DEPTH}"
        yield from (f"-Wno-error={name}" for name in _TOLERATED)
        if "__NV_CL_C_VERSION" in dict(self.dialect.macros):
            yield "-fasm"  # Elsewhere `asm` is an ordinary identifier.
        yield from (flag for flag in self.options.flags if flag in LANGUAGE_FLAGS)
        yield from (word for folder in self.options.include_dirs for word in ("-I", folder))

    def _device_macros(self) -> dict[str, str]:
        macros = dict.fromkeys((*self.dialect.extensions, *self._features(), *self.predefined), "1")
        macros["__OPENCL_VERSION__"] = str(self.dialect.device_version)
        # The build options, not the device, decide what the compiler's own macros are.
        return macros | {n: body for n, body in self.dialect.macros if n not in _COMPILER_MACROS}

    def _device_lines(self) -> Iterator[str]:
        macros = self._device_macros()
        if not self.has_generic_space:
            yield "#define __opencl_c_named_address_space_builtins 1"
        if not _SUB_GROUPS.isdisjoint(macros):
            yield "#define __opencl_subgroup_builtins 1"
        yield from (f"#undef {name}\n#define {name} {body}" for name, body in macros.items())
        for name in (*macros, *_COMPILER_MACROS):
            yield f"#ifdef {name}\n#pragma clang deprecated({name})\n#endif"

    def _option_lines(self) -> Iterator[str]:
        yield "#pragma clang system_header"
        yield from (f"#undef {name}" for name in self.undefined_macros)
        for macro in self.option_macros.values():
            yield f"#undef {macro.name}\n#define {macro.head} {macro.body}"
        yield from (f"#pragma clang deprecated({name})" for name in self.option_macros)

    def _symbol_lines(self, constant: bool) -> Iterator[str]:
        """Symbols are enumerators, or else variables, which clang refuses to fold."""
        for name in self.symbols:
            stand_in = SYMBOL_PREFIX + name
            yield (
                f"enum {{ {stand_in} = 1 }};" if constant else f"extern __constant int {stand_in};"
            )
            yield f"#define {name} {stand_in}"
