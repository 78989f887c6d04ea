"""Finds the students in a download, and the module to grade among each student's files."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Final

from naivebayes.errors import SourceError
from naivebayes.grading.files import (
    ARCHIVE_SUFFIX,
    MAX_SUBMISSION_BYTES,
    Extractor,
    File,
    list_archive,
    list_directory,
    translate_read_errors,
)

MAX_ARCHIVE_DEPTH: Final = 3
GRADESCOPE_METADATA: Final = "submission_metadata.yml"
CANVAS_NAME: Final = re.compile(
    r"(?:(?P<student>[^ .]*?)_)??(?P<late>LATE_)?(?P<id>\d+|anon_[a-z\d]{5})_"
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


@dataclass(frozen=True, slots=True)
class Submission:
    student: str
    id: str = ""
    is_late: bool = False
    files: Sequence[File] = ()
    path: Path | None = None  # instead of `files`: a module to run where it is


@dataclass(frozen=True, slots=True)
class Download:
    submissions: Sequence[Submission]
    is_class: bool
    skipped_names: Sequence[str] = ()


@contextmanager
def open_download(
    path: Path, class_names: Collection[str], *, is_class: bool | None = None
) -> Iterator[Download]:
    """Open a file, a directory or an archive. If `is_class` is None, its layout decides."""
    with ExitStack() as stack:
        name = ARCHIVE_SUFFIX.sub("", path.resolve().name)
        if path.is_dir():
            files = list(list_directory(path))
        elif ARCHIVE_SUFFIX.search(path.name):
            files = list(list_archive(stack.enter_context(path.open("rb")), path.name))
        elif _is_python(path.name):
            student = path.resolve().parent.name if path.stem in class_names else path.stem
            yield Download([Submission(student, path=path)], is_class=False)
            return
        else:
            raise SourceError(f"{path} is not a .py file, a directory, or a zip or tar archive")

        inner_files = _remove_common_parents(files)
        if is_class is None and not _is_lms_download(inner_files):
            is_class = not _is_one_submission(inner_files, class_names)
            if path.is_dir() and inner_files is not files:
                name = files[0].parts[0]  # a class of one student
        elif is_class and path.is_dir() and not _is_lms_download(inner_files):
            inner_files = files
        if is_class is False:
            yield Download([Submission(name, files=files)], is_class=False)
            return
        download = _split_class(inner_files, class_names)
        if not download.submissions:
            raise SourceError(
                f"no submissions in {path}: expected a directory, .py file or archive per student"
            )
        yield download


def _remove_common_parents(files: list[File]) -> list[File]:
    """Descend through directories that only wrap the rest, as unpacking an archive creates."""
    while len({file.parts[0] for file in files}) == 1:
        if MOODLE_NAME.fullmatch(files[0].parts[0]) or all(len(f.parts) == 1 for f in files):
            break
        files = [file.remove_parent() for file in files if len(file.parts) > 1]
    return files


def _match_lms_name(name: str) -> re.Match[str] | None:
    return MOODLE_NAME.fullmatch(name) or CANVAS_NAME.fullmatch(name)


def _is_lms_download(files: Sequence[File]) -> bool:
    return any(f.parts == (GRADESCOPE_METADATA,) or _match_lms_name(f.parts[0]) for f in files)


def _is_one_submission(files: Sequence[File], class_names: Collection[str]) -> bool:
    """Whether one entry defines the class, and no other entry looks like another student's."""
    sources = {file.parts: _read_source(file) for file in files if _is_python(file.parts[-1])}
    defining = {parts[0] for parts, text in sources.items() if _defines_class(text, class_names)}
    conventional = {"src", *(f"{name.lower()}.py" for name in class_names)}
    entries = {f.parts[0] for f in files if _get_student_name(f) is not None}
    candidates = defining | {entry for entry in entries if entry.lower() in conventional}
    archives = {entry for entry in entries if ARCHIVE_SUFFIX.search(entry)}
    if len(candidates) != 1 or archives:
        return False
    [entry] = candidates
    if entry.lower() in conventional:
        return True
    imported = _find_imports(sources.get((entry,), ""))
    return _is_python(entry) and all(
        PurePath(other).stem in imported
        or PurePath(entry).stem in _find_imports(sources.get((other,), ""))
        for other in entries - {entry}
    )


def _get_student_name(file: File) -> str | None:
    """The student for whom the top-level entry of `file` is named, if it can be a submission."""
    if len(file.parts) > 1 or not file.read:
        return file.parts[0]
    name, count = SUBMISSION_SUFFIX.subn("", file.parts[0])
    return name if count else None


def _split_class(files: Sequence[File], class_names: Collection[str]) -> Download:
    metadata = next((file for file in files if file.parts == (GRADESCOPE_METADATA,)), None)
    submitters = parse_gradescope_metadata(_read_source(metadata)) if metadata else {}
    groups: dict[tuple[str, str], list[File]] = defaultdict(list)  # by (student, id)
    groups |= {student: [] for students in submitters.values() for student in students}
    late_students, skipped_names = set(), []
    for file in sorted(files, key=_get_upload_order):
        entry, *rest = file.parts
        if entry in submitters:
            for student in submitters[entry]:  # each member of a group gets a row
                groups[student].append(file)
        elif match := _match_lms_name(entry):
            student = (match["student"] or match["id"], match["id"] or "")
            if match.groupdict().get("late"):
                late_students.add(student)
            name = (match["file"] or "").lstrip(".") or "submission"
            # Under both names, since "stopwords-1.txt" may be what the student's code opens.
            for new_name in dict.fromkeys([name, COPY_SUFFIX.sub("", name)]):
                groups[student].append(replace(file, parts=(new_name, *rest)))
        elif (plain_name := _get_student_name(file)) is not None:
            groups[plain_name, ""].append(file)
            if not rest and _is_python(entry):
                groups[plain_name, ""] += _find_shared_modules(file, files, class_names)
        elif file is not metadata:
            skipped_names.append(file.source)
    students = sorted(groups, key=lambda student: (student[0].casefold(), student))
    submissions = [Submission(*key, key in late_students, groups[key]) for key in students]
    return Download(submissions, is_class=True, skipped_names=skipped_names)


def _find_shared_modules(
    file: File, files: Sequence[File], class_names: Collection[str]
) -> list[File]:
    """The modules beside `file` that it imports, such as one that the instructor provides."""
    imported = _find_imports(_read_source(file)) - sys.stdlib_module_names
    modules = [other for other in files if other.parts[0].removesuffix(".py") in imported]
    return [module for module in modules if not _defines_class(_read_source(module), class_names)]


def _get_upload_order(file: File) -> int:
    """Canvas numbers its files, so the last upload of a name overwrites the earlier ones."""
    match = CANVAS_NAME.fullmatch(file.parts[0])
    return int(match["file_id"] or 0) if match else 0


def parse_gradescope_metadata(text: str) -> dict[str, list[tuple[str, str]]]:
    """Map each submission's directory to the (name, student ID or email) of its submitters.

    Only the submitters are read. The rest is autograder output, after which Gradescope may write
    a document end marker that makes the file invalid YAML.
    """
    submitters = {}
    text = "\n".join(text.splitlines()) + "\n"
    for directory, record in re.findall(r"(?m)^(\S[^\n]*): *\n((?: .*\n|\n)*)", text):
        block = re.search(r"(?m)^  :submitters: *\n((?:  [- ].*\n)+)", record)
        students = []
        for item in re.split(r"(?m)^ +- ", block[1])[1:] if block else []:
            pairs = re.findall(r"(?m)^ *:(\w+):(.*(?:\n +[^ :].*)*)", item)
            values = defaultdict(str, {key: _parse_yaml_scalar(value) for key, value in pairs})
            students.append((values["name"] or directory, values["sid"] or values["email"]))
        if students:
            submitters[directory] = students
    return submitters


def _parse_yaml_scalar(text: str) -> str:
    text = " ".join(text.split())
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    if re.fullmatch(r'"(?:[^"\\]|\\["\\nt]|\\x\w\w|\\u\w{4}|\\U\w{8})*"', text):
        return str(ast.literal_eval(text))  # these escapes mean the same in Python
    return text


def prepare_submission(
    submission: Submission, directory: Path, class_names: Collection[str]
) -> tuple[Path, Path, str]:
    """Copy the student's files into `directory`. Return their root, the module and its source."""
    if submission.path:
        if not submission.path.is_file():
            raise SourceError(f"there is no file {submission.path}")
        path = submission.path.parent.resolve() / submission.path.name
        return path.parent, path, path.name
    extractor = Extractor(directory)
    extractor.extract_files(submission.files)
    for _ in range(MAX_ARCHIVE_DEPTH):
        if any(_defines_class(text, class_names) for _, text in _read_modules(extractor.sources)):
            break  # any archive beside the code is the student's data
        extractor.extract_archives()
    file_names = {f"{name.lower()}.py" for name in class_names}

    def rank_module(module: tuple[Path, str]) -> tuple[object, ...]:
        path, text = module
        is_named = COPY_SUFFIX.sub("", path.name).lower() in file_names
        is_mentioned = any(name in text for name in class_names)
        priorities = is_named and is_mentioned, _defines_class(text, class_names), is_mentioned
        return [-priority for priority in priorities], len(path.parts), len(path.name), path

    if not (modules := list(_read_modules(extractor.sources))):
        raise SourceError("the submission has no .py file")
    path, _ = min(modules, key=rank_module)
    return directory, path, extractor.sources[path]


def _read_modules(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in paths:
        if _is_python(path.name):
            yield path, path.read_text(encoding="utf-8-sig", errors="replace")


def _read_source(file: File) -> str:
    """Return "" for an unreadable file: copying it reports the error, to its student alone."""
    try:
        with translate_read_errors(file.source):
            data = file.read() if file.read and file.size <= MAX_SUBMISSION_BYTES else b""
    except SourceError:
        return ""
    return data.decode("utf-8-sig", errors="replace")


def _is_python(name: str) -> bool:
    return name.lower().endswith(".py")


# Source code is searched as text, because it may not parse and must not run in this process.


def _defines_class(source: str, class_names: Collection[str]) -> bool:
    names = "|".join(class_names)
    pattern = rf"(?m)^(?:class +|from naivebayes import .*\b)(?:{names})\b|^(?:{names}) *="
    return re.search(pattern, source) is not None


def _find_imports(source: str) -> set[str]:
    statements = re.findall(r"(?m)^[ \t]*(?:from +(\w+)|import +([\w., ]+))", source)
    return {name for groups in statements for name in re.findall(r"\w+", " ".join(groups))}
