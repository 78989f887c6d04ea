"""Reads and validates a rubric. A key that the file omits takes its value from rubric.toml."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, Final

from naivebayes.errors import UsageError

DEFAULT_RUBRIC_PATH: Final = Path(__file__).with_name("rubric.toml")
DEFAULT_INTERFACES: Final = frozendict(Predictor="predict", SpamFilter="is_spam")
VISIBILITIES: Final = ("visible", "hidden", "after_due_date", "after_published")
# Guessing classifies half of each label correctly, so accuracy earns points only above that.
CHANCE_ACCURACY: Final = 0.5


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    points: float
    hint: str
    visibility: str


@dataclass(frozen=True, slots=True)
class Rubric:
    checks: tuple[Check, ...]
    target: float
    timeout: float
    visibility: str
    requirements: tuple[str, ...]
    interfaces: Mapping[str, str]  # class name -> method name
    smoothing: float

    @property
    def max_score(self) -> float:
        return round(sum(check.points for check in self.checks), 2)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _is_identifier(value: object) -> bool:
    return isinstance(value, str) and value.isidentifier()


# key -> (a description of its valid values, the predicate that they satisfy)
CONSTRAINTS: Final[Mapping[str, tuple[str, Callable[[Any], bool]]]] = {
    "target": (
        f"a fraction above {CHANCE_ACCURACY} and at most 1, such as 0.9",
        lambda value: _is_number(value) and CHANCE_ACCURACY < value <= 1,
    ),
    "timeout": ("seconds above zero", lambda value: _is_number(value) and 0 < value < inf),
    "smoothing": ("a number above zero", lambda value: _is_number(value) and 0 < value < inf),
    "points": ("a number, zero or more", lambda value: _is_number(value) and 0 <= value < inf),
    "visibility": (f"one of {', '.join(VISIBILITIES)}", lambda value: value in VISIBILITIES),
    "requirements": (
        'a list of strings, such as ["numpy"]',
        lambda value: isinstance(value, list) and all(isinstance(item, str) for item in value),
    ),
    "hint": ("a string", lambda value: isinstance(value, str)),
    "class": ("a Python identifier", _is_identifier),
    "method": ("a Python identifier", _is_identifier),
}


def load_rubric(
    path: Path | None = None, *, target: float | None = None, timeout: float | None = None
) -> Rubric:
    """Read the rubric at `path`, or the default one. `target` and `timeout` override the file's."""
    defaults = _read_toml(DEFAULT_RUBRIC_PATH)
    table = _merge_table(defaults, _read_toml(path) if path else {}, "")
    overrides = {"target": target, "timeout": timeout}
    table = _merge_table(table, {k: v for k, v in overrides.items() if v is not None}, "")

    interface_defaults = defaults["interface"] | {"class": None, "method": None}
    interface = _merge_table(interface_defaults, table["interface"], "interface.")
    class_names = [interface["class"]] if interface["class"] else DEFAULT_INTERFACES
    interfaces = {
        name: interface["method"] or DEFAULT_INTERFACES.get(name, "predict") for name in class_names
    }

    if not table["checks"]:
        raise UsageError("rubric key checks must list at least one check")
    _merge_table(defaults["checks"], table["checks"], "checks.")  # validates the checks' names
    checks = []
    for name, check_defaults in defaults["checks"].items():
        if name in table["checks"]:
            check_defaults = check_defaults | {"visibility": table["visibility"]}
            values = _merge_table(check_defaults, table["checks"][name], f"checks.{name}.")
            checks.append(Check(name, **values))
    return Rubric(
        checks=tuple(checks),
        target=table["target"],
        timeout=table["timeout"],
        visibility=table["visibility"],
        requirements=tuple(table["requirements"]),
        interfaces=interfaces,
        smoothing=interface["smoothing"],
    )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"rubric {path} is not valid TOML in UTF-8: {error}") from error


def _merge_table(defaults: dict[str, Any], table: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Validate `table`, whose keys must be among those of `defaults`, and add the missing ones."""
    for key, value in table.items():
        if key not in defaults:
            raise UsageError(f"unknown rubric key {prefix}{key}: expected {', '.join(defaults)}")
        expected, is_valid = CONSTRAINTS.get(key, ("", bool))
        if isinstance(defaults[key], dict):
            expected, is_valid = f"a table, [{prefix}{key}]", lambda value: isinstance(value, dict)
        if not is_valid(value):
            raise UsageError(f"rubric key {prefix}{key} must be {expected}, got {value!r}")
    return defaults | table
