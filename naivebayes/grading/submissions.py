"""Finds the students in a download, and the module to grade among each student's files."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Final, NamedTuple

lazy import yaml

from naivebayes.errors import SourceError
from naivebayes.grading.files import ARCHIVE_SUFFIX, File, extract_files, list_archive, list_paths

SMALL_BYTES: Final = 10**6  # a lone module is copied with every file beside it that is smaller
GRADESCOPE_METADATA: Final = ("submission_metadata.yml",)
# Only an anonymous ID comes without a name. A group's name may end in a number, as "team_1" does.
CANVAS_NAME: Final = re.compile(
    r"(?:(?=(?:LATE_)?anon_)|(?P<student>[^ .]*?(?:_\d\d?(?=_\d+_(?:[1-9]\d+_|\w{4}\.html)))?)_)"
    r"(?P<late>LATE_)?(?P<id>\d+|anon_[a-z\d]{5})_"
    r"(?:(?P<file_id>\d+)_(?P<file>.+)|(?:text|link)\.html)",
    re.IGNORECASE,
)
MOODLE_NAME: Final = re.compile(
    r"(?P<student>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)"
)
# Canvas renames a second upload to "helper-1.py", and a browser to "helper (1).py".
COPY_SUFFIX: Final = re.compile(r"(?<=[^.])(?:-\d+| ?\(\d+\))+(?=\.\w+$)")
# Files of these types stand for a student even if they cannot be run.
SUBMISSION_SUFFIX: Final = re.compile(rf"\.(?:py|ipynb|rar|7z)$|{ARCHIVE_SUFFIX.pattern}", re.I)
# A cell magic such as %%bash or %%html, after which the cell is not Python.
FOREIGN_CELL: Final = re.compile(r"\s*%%(?!time|capture|prun|writefile)")


@dataclass(frozen=True, slots=True)
class Submission:
    student: str
    id: str = ""
    platform: str = ""  # "Canvas" or "Moodle", if `id` is that program's own
    is_late: bool = False
    files: Sequence[File] = ()
    module: str = ""  # the file to grade, if the instructor named it


class Download(NamedTuple):
    submissions: Sequence[Submission]
    is_class: bool = False
    skipped_names: Sequence[str] = ()


def load_module_submission(path: Path, names: Collection[str]) -> Submission:
    """One file, with what it may use of its directory, which can hold much else."""
    paths = {p for p in path.parent.glob("*") if p.is_file() and p.stat().st_size < SMALL_BYTES}
    files = list(list_paths(paths | find_dependencies(path)))
    student = path.resolve().parent.name if path.stem in names else path.stem
    return Submission(student, files=files, module=path.name)


@contextmanager
def open_download(
    path: Path, names: Collection[str], *, is_class: bool | None = None
) -> Iterator[Download]:
    """Open a file, a directory or an archive. If `is_class` is None, its layout decides."""
    with ExitStack() as stack:
        name = ARCHIVE_SUFFIX.sub("", path.resolve().name)
        if path.is_dir():
            files = list(list_paths(path.iterdir()))
        elif ARCHIVE_SUFFIX.search(path.name):
            files = list(list_archive(stack.enter_context(path.open("rb")), path.name))
        elif _is_code(path.name):
            yield Download([load_module_submission(path, names)])
            return
        else:
            raise SourceError(f"{path} is not a .py file, a notebook, a directory or an archive")

        inner = _remove_common_parents(files)
        is_lms = any(f.parts == GRADESCOPE_METADATA or _match_lms_name(f.parts[0]) for f in inner)
        if is_class is None:
            is_class = is_lms or not _is_one_submission(inner, names)
            if path.is_dir() and inner is not files:
                name = files[0].parts[0]  # a class of one student
        elif path.is_dir() and not is_lms:
            inner = files
        yield _split_class(inner, names) if is_class else Download([Submission(name, files=files)])


def _remove_common_parents(files: list[File]) -> list[File]:
    """Descend through directories that only wrap the rest, as unpacking an archive creates."""
    while len({file.parts[0] for file in files}) == 1:
        if MOODLE_NAME.fullmatch(files[0].parts[0]) or all(len(f.parts) == 1 for f in files):
            break
        files = [replace(file, parts=file.parts[1:]) for file in files if len(file.parts) > 1]
    return files


def _match_lms_name(name: str) -> re.Match[str] | None:
    return MOODLE_NAME.fullmatch(name) or CANVAS_NAME.fullmatch(name)


def _is_one_submission(files: Sequence[File], names: Collection[str]) -> bool:
    """Whether one entry defines the class, and no other entry looks like another student's."""
    imports = {f.parts[0]: _find_imports(_read_code(f)) for f in files if len(f.parts) == 1}
    entries = {file.parts[0] for file in files if _get_student_name(file) is not None}
    conventional = {entry for entry in entries if entry.lower() == "src" or _is_named(entry, names)}
    defining = {file.parts[0] for file in files if _count_definitions(file, names)}
    if len(candidates := conventional | defining) != 1 or any(map(ARCHIVE_SUFFIX.search, entries)):
        return False
    [entry] = candidates
    importers = {other for other in imports if PurePath(entry).stem in imports[other]}
    rest = {PurePath(other).stem for other in entries - importers - {entry}}
    return entry in conventional or (_is_code(entry) and rest <= imports.get(entry, set()))


def _get_student_name(file: File) -> str | None:
    """The student for whom the top-level entry of `file` is named, if it can be a submission."""
    if len(file.parts) > 1 or not file.read:
        return file.parts[0]
    name, count = SUBMISSION_SUFFIX.subn("", file.parts[0])
    return name if count else None


def _split_class(files: Sequence[File], names: Collection[str]) -> Download:
    metadata = next((file for file in files if file.parts == GRADESCOPE_METADATA), None)
    submitters = parse_gradescope_metadata(metadata.read_text()) if metadata else {}
    groups: dict[tuple[str, str, str], list[File]] = defaultdict(list)  # by student, id, platform
    groups |= {key: [] for keys in submitters.values() for key in keys}
    late_keys, skipped_names = set(), []
    for file in sorted(files, key=_get_upload_order):
        entry, *rest = file.parts
        if entry in submitters:
            for key in submitters[entry]:  # each member of a group gets a row
                groups[key].append(file)
        elif match := _match_lms_name(entry):
            platform = "Canvas" if match.re is CANVAS_NAME else "Moodle"
            key = (match["student"] or match["id"], match["id"] or "", platform)
            if match.groupdict().get("late"):
                late_keys.add(key)
            name = (match["file"] or "").lstrip(".") or "submission"
            # Under both names, since "stopwords-1.txt" may be what the student's code opens.
            for new_name in dict.fromkeys([name, COPY_SUFFIX.sub("", name)]):
                groups[key].append(replace(file, parts=(new_name, *rest)))
        elif (student := _get_student_name(file)) is not None:
            shared = [] if rest else _find_shared_modules(file, files, names)
            groups[student, "", ""] += [file, *shared]
        elif file is not metadata:
            skipped_names.append(file.source)
    if not groups:
        raise SourceError("no submissions: expected a directory, a file or an archive per student")
    keys = sorted(groups, key=lambda key: (key[0].casefold(), key))
    return Download([Submission(*k, k in late_keys, groups[k]) for k in keys], True, skipped_names)


def _find_shared_modules(file: File, files: Sequence[File], names: Collection[str]) -> list[File]:
    """The modules that a top-level `file` imports, such as one that the instructor provides."""
    imported = _find_imports(_read_code(file)) - sys.stdlib_module_names
    modules = [other for other in files if other.parts[0].removesuffix(".py") in imported]
    return [module for module in modules if not _count_definitions(module, names)]


def _get_upload_order(file: File) -> int:
    """Canvas numbers its files, so the last upload of a name overwrites the earlier ones."""
    match = CANVAS_NAME.fullmatch(file.parts[0])
    return int(match["file_id"] or 0) if match else 0


def parse_gradescope_metadata(text: str) -> dict[str, list[tuple[str, str, str]]]:
    """Map each submission's directory to the (name, student ID or email, "") of its submitters."""
    # Gradescope may write a document end marker in the middle, which is invalid YAML.
    text = re.sub(r"(?m)^\.\.\.\r?$", "", text)
    try:  # BaseLoader leaves every scalar a string, so that an ID keeps its leading zeros
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return {
            name: [(s[":name"], s.get(":sid") or s.get(":email", ""), "") for s in students]
            for name, record in records.items()
            if (students := record.get(":submitters"))
        }
    except (yaml.YAMLError, AttributeError, KeyError) as error:
        raise SourceError(f"{GRADESCOPE_METADATA[0]} is not as Gradescope writes it") from error


def prepare_submission(submission: Submission, root: Path, names: Collection[str]) -> File:
    """Copy the student's files into `root`, and return the module to grade."""
    # Any archive beside the code is the student's data.
    files = extract_files(submission.files, root, lambda file: _count_definitions(file, names))

    def rank_module(file: File) -> tuple[object, ...]:
        code, parts = _read_code(file), file.parts
        is_mentioned = any(name in code for name in names)
        is_named = is_mentioned and _is_named(parts[-1], names)
        count = _count_definitions(file, names)
        return -is_named, -count, -is_mentioned, len(parts), len(parts[-1]), parts

    files = [file for file in files if file.read and submission.module in ("", file.source)]
    if not (modules := [file for file in files if _is_code(file.parts[-1])]):
        raise SourceError(f"the submission has no {submission.module or '.py file or notebook'}")
    module = min(modules, key=rank_module)
    if module.parts[-1].lower().endswith(".ipynb"):
        if not (code := _read_code(module)):
            raise SourceError(f"{module.source} is damaged, or has no code cell")
        root.joinpath(*module.parts).write_bytes(code.encode(errors="replace"))
    return module


def _is_code(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb"))


def _is_named(file_name: str, names: Collection[str]) -> bool:
    stem = PurePath(COPY_SUFFIX.sub("", file_name)).stem.lower()
    return _is_code(file_name) and any(stem == name.lower() for name in names)


def _read_code(file: File) -> str:
    """Return a module's text, or a notebook's code cells with a form feed before each."""
    if not file.parts[-1].lower().endswith(".ipynb"):
        return file.read_text() if _is_code(file.parts[-1]) else ""
    try:
        cells = json.loads(file.read_text())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except ValueError, LookupError, TypeError, RecursionError:
        return ""
    return "".join(f"\f\n{source}\n" for source in sources if not FOREIGN_CELL.match(source))


# Source code is searched as text, because it may not parse and must not run in this process.


def _count_definitions(file: File, names: Collection[str]) -> int:
    code = _read_code(file)
    pattern = r"(?m)^(?:class +|def +|from naivebayes import .*\b){0}\b|^{0} *="
    return sum(re.search(pattern.format(name), code) is not None for name in names)


def _find_imports(code: str) -> set[str]:
    statements = re.findall(r"(?m)^[ \t]*(?:from +(\w+)|import +([\w., ]+))", code)
    return {name for groups in statements for name in re.findall(r"\w+", " ".join(groups))}


def find_dependencies(*modules: Path) -> set[Path]:
    """`modules`, and recursively the entries beside them that they import or name in a string."""
    paths = list(modules)
    for path in paths:
        code = "".join(map(_read_code, list_paths([path]))) if _is_code(path.name) else ""
        names = {f"{name}{suffix}" for name in _find_imports(code) for suffix in ("", ".py")}
        names.update(re.findall(r"""(?<=["'/])[^"'/\n]+(?=["'/])""", code))
        paths += [p for p in path.parent.glob("*") if p.name in names and p not in paths]
    return set(paths)
