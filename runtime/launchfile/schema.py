"""The keys of a launch file. Add to them freely, but never change what a valid file means."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

VERSION = 1


def _expression(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("expected a number, or an expression in quotes")
    return value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _fill(value: object) -> object:
    if value in ("random", "index"):
        return value
    if isinstance(value, str) or value == []:
        raise ValueError('expected "random", "index", a number or a list of expressions')
    return [_expression(item) for item in (value if isinstance(value, list) else [value])]


def _table(value: object) -> object:
    return value if isinstance(value, dict) else {"value": value}


Expression: TypeAlias = Annotated[int | float | str, PlainValidator(_expression)]
Expressions: TypeAlias = Annotated[list[Expression], BeforeValidator(_listed)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Fill: TypeAlias = Annotated[Literal["random", "index"] | list[Expression], PlainValidator(_fill)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Tolerance(Table):
    """None stands for the default, which depends on the buffer."""

    relative: float | None = Field(default=None, ge=0)
    absolute: float | None = Field(default=None, ge=0)
    uncertain_bits: int | None = Field(default=None, ge=1)


class Extremes(Table):
    """The part of a buffer that holds each kind of value."""

    zero: Share = 0
    denormal: Share = 0
    tiny: Share = 0
    huge: Share = 0
    infinite: Share = 0
    nan: Share = 0

    @property
    def are_zeros(self) -> bool:
        return not any(share for kind, share in self if kind != "zero")


class Entry(Table):
    """One argument. Which keys apply depends on the parameter's type."""

    value: Expressions | None = None
    type: str | None = None
    count: Expression | None = None
    fill: Fill = "random"
    range: list[Expression] | None = Field(default=None, min_length=2, max_length=2)
    seed: int | None = Field(default=None, ge=0)
    extremes: Extremes | None = None
    tolerance: Tolerance | None = None
    alias: str | None = None
    offset: Expression = 0
    null: Literal[True] | None = None
    file: str | None = None
    bytes: str | None = Field(default=None, pattern="^([0-9a-fA-F]{2})+$")
    fields: "dict[str, Annotated[Entry, BeforeValidator(_table)]]" = {}
    image: Expressions = []
    order: str = "RGBA"
    channel: str = "float"
    addressing: Literal["none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat"] = (
        "clamp_to_edge"
    )
    filter: Literal["nearest", "linear"] = "nearest"
    normalized: bool = False


class Settings(Table):
    """A launch, or what all launches share."""

    name: str | None = None
    kernel: str | None = None
    global_size: Expressions = Field(default=[], alias="global", max_length=3)
    local_size: Expressions = Field(default=[], alias="local", max_length=3)
    offset: Expressions = Field(default=[], max_length=3)
    sizes: dict[str, Expression] = {}
    args: dict[str, Annotated[Entry, BeforeValidator(_table)]] = {}
    options: Annotated[list[str], BeforeValidator(_listed)] = []
    defines: dict[str, Expression] = {}
    tolerance: Tolerance = Tolerance()
    seed: int = Field(default=0, ge=0)
    time: bool = True
    idle: bool = False


class Contents(Settings):
    version: Literal[1]
    launch: list[Settings] = []


def keys_of(table: type[Table]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
