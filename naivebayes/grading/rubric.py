"""Reads and validates a rubric. A key that the file omits takes its value from rubric.toml."""

import re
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

# A key, or else the type of its default -> (a description of its valid values, their predicate)
CONSTRAINTS: Final[Mapping[str | type, tuple[str, Callable[[Any], bool]]]] = {
    "target": (
        f"a fraction above {CHANCE_ACCURACY} and at most 1, such as 0.9",
        lambda value: type(value) in (int, float) and CHANCE_ACCURACY < value <= 1,
    ),
    "points": ("a number, zero or more", lambda v: type(v) in (int, float) and 0 <= v < inf),
    "visibility": (f"one of {', '.join(VISIBILITIES)}", lambda value: value in VISIBILITIES),
    "class": ("a Python identifier", lambda v: type(v) is str and f"_{v}".isidentifier()),
    "method": ("a Python identifier", lambda v: type(v) is str and f"_{v}".isidentifier()),
    float: ("a number above zero", lambda v: type(v) in (int, float) and 0 < v < inf),
    list: ("a list of strings", lambda v: type(v) is list and all(type(s) is str for s in v)),
    str: ("a string", lambda value: isinstance(value, str)),
    dict: ("a table", lambda value: isinstance(value, dict)),
}


@dataclass(frozen=True, slots=True)
class Check:
    name: str  # of a built-in check, or of one of the instructor's tests
    points: float
    hint: str
    visibility: str


@dataclass(frozen=True, slots=True)
class Rubric:
    checks: tuple[Check, ...]
    has_default_checks: bool
    tests: Path | None
    adapter: Path | None
    interfaces: Mapping[str, str]  # class name -> method name
    names: frozenset[str]  # the classes and functions that identify a student's module
    smoothing: float
    target: float
    timeout: float
    total_timeout: float
    memory_limit: float
    visibility: str
    requirements: list[str]
    nltk_data: list[str]

    @property
    def max_score(self) -> float:
        return round(sum(check.points for check in self.checks), 2)


def load_rubric(path: Path | None = None, **overrides: float | None) -> Rubric:
    """Read the rubric at `path`, or the default one. `overrides` replace its top-level keys."""
    defaults, given = _read_toml(DEFAULT_RUBRIC_PATH), _read_toml(path) if path else {}
    given |= {key: value for key, value in overrides.items() if value is not None}
    table = merge_table(defaults, given, "rubric key ")
    interface = merge_table(defaults["interface"], table.pop("interface"), "rubric key interface.")
    class_names = [interface["class"]] if interface["class"] else DEFAULT_INTERFACES
    interfaces = {
        name: interface["method"] or DEFAULT_INTERFACES.get(name, "predict") for name in class_names
    }

    names = set(class_names)
    for key, name in ("tests", table["tests"]), ("adapter", interface["adapter"]):
        table[key] = file = path.parent.resolve() / name if path and name else None
        if file and not (file.suffix == ".py" and file.is_file()):
            raise UsageError(f"rubric key {key} must name a .py file, but there is none at {file}")
        if file:
            names.update(re.findall(r"\bsubmission\.([^\W_]\w*)", file.read_text(errors="replace")))

    listed = given.get("checks", {} if table["tests"] else defaults["checks"])
    if not listed and not table["tests"]:
        raise UsageError("rubric key checks must list at least one check")
    merge_table(defaults["checks"], listed, "rubric key checks.")  # validates the checks' names
    inherited = {"visibility": table["visibility"]}
    table["checks"] = tuple(
        Check(name, **merge_table(values | inherited, listed[name], f"rubric key checks.{name}."))
        for name, values in defaults["checks"].items()
        if name in listed
    )
    table |= {"interfaces": interfaces, "smoothing": interface["smoothing"]}
    return Rubric(**table, names=frozenset(names), has_default_checks="checks" not in given)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"rubric {path} is not valid TOML in UTF-8: {error}") from error


def merge_table(defaults: dict[str, Any], table: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Validate `table`, whose keys must be among those of `defaults`, and add the missing ones."""
    for key, value in table.items():
        if key not in defaults:
            raise UsageError(f"{prefix}{key} is unknown: expected {', '.join(defaults)}")
        expected, is_valid = CONSTRAINTS.get(key) or CONSTRAINTS[type(defaults[key])]
        if not is_valid(value):
            raise UsageError(f"{prefix}{key} must be {expected}, got {value!r}")
    return defaults | table
