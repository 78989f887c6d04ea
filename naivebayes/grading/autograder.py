"""Builds the zip file that Gradescope turns into an autograder."""

import importlib.metadata
import stat
import zipfile
from pathlib import Path
from typing import Final

from naivebayes.grading.exercises import LABEL_NAMES, SAMPLE_CORPUS_DIRECTORY, load_corpus
from naivebayes.grading.files import list_directory
from naivebayes.grading.rubric import DEFAULT_RUBRIC_PATH, load_rubric

PACKAGE_DIRECTORY: Final = Path(__file__).parents[1]
SCRIPT_DIRECTORY: Final = Path(__file__).with_name("data")
SCRIPT_NAMES: Final = ("setup.sh", "run_autograder")


def write_autograder(
    output_path: Path, rubric_path: Path | None = None, corpus_directory: Path | None = None
) -> None:
    """Write the scripts, the rubric, the corpus and this package, which is not on PyPI."""
    rubric, corpus = load_rubric(rubric_path), load_corpus(corpus_directory)
    # read_text converts the CRLF of a Windows checkout, which bash would reject.
    members = {name: (SCRIPT_DIRECTORY / name).read_text().encode() for name in SCRIPT_NAMES}
    members["rubric.toml"] = (rubric_path or DEFAULT_RUBRIC_PATH).read_bytes()
    dependencies = importlib.metadata.requires("naivebayes") or []
    requirements = [
        *(line for line in dependencies if "extra ==" not in line),
        *rubric.requirements,
    ]
    members["requirements.txt"] = "".join(f"{line}\n" for line in requirements).encode()
    for split, examples in (("train", corpus.train), ("test", corpus.test)):
        for index, (raw, label) in enumerate(examples):
            members[f"corpus/{split}/{LABEL_NAMES[label]}/{index:07}.eml"] = raw
    for file in list_directory(PACKAGE_DIRECTORY):
        is_sample = PACKAGE_DIRECTORY.joinpath(*file.parts).is_relative_to(SAMPLE_CORPUS_DIRECTORY)
        if file.read and not is_sample:
            members[f"naivebayes/{file.source}"] = file.read()

    with zipfile.ZipFile(output_path, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)  # with a fixed date, so that the zip is reproducible
            member.create_system = 3  # Unix, or unzip would ignore the mode
            member.external_attr = (stat.S_IFREG | (0o755 if name in SCRIPT_NAMES else 0o644)) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
