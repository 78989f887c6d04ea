"""Builds the zip file that Gradescope turns into an autograder."""

import importlib.metadata
import shlex
import stat
import zipfile
from pathlib import Path
from typing import Final

from naivebayes.errors import UsageError
from naivebayes.grading.checks import collect_tests
from naivebayes.grading.exercises import LABEL_NAMES, load_corpus
from naivebayes.grading.files import list_paths
from naivebayes.grading.rubric import load_rubric
from naivebayes.grading.submissions import find_dependencies

PACKAGE_DIRECTORY: Final = Path(__file__).parents[1]
SCRIPT_NAMES: Final = ("setup.sh", "run_autograder")


def write_autograder(
    output_path: Path, rubric_path: Path | None = None, corpus_directory: Path | None = None
) -> None:
    """Write the scripts, the instructor's files, the corpus and this package (not on PyPI)."""
    rubric, corpus = load_rubric(rubric_path), load_corpus(corpus_directory)
    collect_tests(rubric)  # a mistake is reported now, and not to the first student
    # read_text converts the CRLF of a Windows checkout, which bash would reject.
    scripts = {n: (PACKAGE_DIRECTORY / "grading/data" / n).read_text() for n in SCRIPT_NAMES}
    nltk_data = f"nltk_data=({shlex.join(rubric.nltk_data)})"
    members = {n: text.replace("nltk_data=()", nltk_data).encode() for n, text in scripts.items()}
    extra = 'extra == "grading"' if rubric.tests else ""
    declared = [line.partition("; ") for line in importlib.metadata.requires("naivebayes") or []]
    requirements = [name for name, _, marker in declared if marker in ("", extra)]
    members["requirements.txt"] = "\n".join([*requirements, *rubric.requirements, ""]).encode()
    members["assignment/rubric.toml"] = rubric_path.read_bytes() if rubric_path else b""
    root = (rubric_path or Path()).parent.resolve()
    for module in filter(None, [rubric.tests, rubric.adapter]):
        if not module.parent.resolve().is_relative_to(root):
            raise UsageError(f"{module} must be in the rubric's directory, or below it")
        paths = find_dependencies(module, *module.parent.glob("conftest.py"))
        files = list_paths(paths, ("assignment", *module.parent.relative_to(root).parts))
        members |= {file.source: file.read() for file in files if file.read}
    for split, examples in (("train", corpus.train), ("test", corpus.test)):
        for index, (raw, label) in enumerate(examples):
            members[f"corpus/{split}/{LABEL_NAMES[label]}/{index:07}.eml"] = raw
    for file in list_paths([PACKAGE_DIRECTORY]):
        if file.read and file.parts[1:3] != ("grading", "data"):
            members[file.source] = file.read()

    with zipfile.ZipFile(output_path, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)  # with a fixed date, so that the zip is reproducible
            member.create_system = 3  # Unix, or unzip would ignore the mode
            member.external_attr = (stat.S_IFREG | (0o755 if name in SCRIPT_NAMES else 0o644)) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
