"""Correct and faulty solutions on which the harness is tested, and helpers that submit them."""

import csv
import io
import json
import zipfile
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "homework"
SUBMISSIONS = Path(__file__).parent / "submissions"
PLAIN = (SUBMISSIONS / "plain" / "Predictor.py").read_text()
STARTER = (SUBMISSIONS / "starter" / "Predictor.py").read_text()
SPAM_FILTER = (SUBMISSIONS / "spam_filter" / "homework.py").read_text()


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def build_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def build_notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "Hi!"}, *code]})


def list_checks(*names):
    """The TOML that selects these built-in checks."""
    return "".join(f"[checks.{name}]\n" for name in names)


def get_failures(grade):
    assert grade.results
    return {result.check.name: result.output for result in grade.results if not result.passed}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit_source(*replacements, source=PLAIN):
    for old, new in replacements:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def prepend_to_predict(line, source=PLAIN):
    signature = "    def predict(self, filename):\n"
    return edit_source((signature, f"{signature}        {line}\n"), source=source)


SCORE = "log(prior) + sum(map(log, likelihoods))"
ADD_ONE = ("M = 0.001", "M = 1")
RAW_PRIOR = ("log(prior)", "prior")
NO_PRIOR = ("log(prior) + ", "")
PRODUCT = (SCORE, "prior * prod(likelihoods)"), ("import log", "import log, prod")
POOLED = edit_source(
    ('for field in ("body", "subject", "to")', 'for field in ["all"]'),
    ("    return {\n", "    fields = {\n"),
    ("\n\n\nclass Classifier", "\n    return {'all': sum(fields.values(), [])}\nclass Classifier"),
    (">= 2", ">= 1"),
)
SUMMED = prepend_to_predict(
    "return sum(self.voters[f].compute_score(t, 'spam') - self.voters[f].compute_score(t, 'ham')"
    " for f, t in read_fields(filename).items()) > 0"
)
UNKNOWN = "unknown = unknown or self.smoothing / denominator"
SEPARATE_VOCABULARY = ("len(self.vocabulary)", "len(counts)")

CORRECT = {
    "voting, shared vocabulary, m = 0.001": PLAIN,
    "voting, separate vocabularies, m = 1": edit_source(ADD_ONE, SEPARATE_VOCABULARY),
    "pooled, shared vocabulary, m = 1": edit_source(ADD_ONE, source=POOLED),
    "pooled, separate vocabularies, m = 1e-9": edit_source(
        ("M = 0.001", "M = 1e-9"), SEPARATE_VOCABULARY, source=POOLED
    ),
    "summed voters, each word once, m = 0.1": edit_source(
        ("M = 0.001", "M = 0.1"),
        ("[label].update(tokens)", "[label].update(set(tokens))"),
        ("in tokens]", "in set(tokens)]"),
        source=SUMMED,
    ),
    "SpamFilter, body only": SPAM_FILTER,
}

# Each fault, and exactly those checks of the maths that it fails.
MATHS_CHECKS = {"learning", "unseen-words", "smoothing", "long-messages", "prior"}
MATHS_FAULTS = {
    "raw prior": (edit_source(RAW_PRIOR), {"prior"}),
    "raw prior, pooled, add-one": (edit_source(RAW_PRIOR, ADD_ONE, source=POOLED), {"prior"}),
    "raw prior, summed voters": (edit_source(RAW_PRIOR, source=SUMMED), {"prior"}),
    "raw prior, body only": (
        edit_source(("math.log(message_count /", "(message_count /"), source=SPAM_FILTER),
        {"prior"},
    ),
    "no prior": (edit_source(NO_PRIOR), {"prior"}),
    "counts not divided": (edit_source((" / denominator", "")), {"learning", "smoothing"}),
    "no smoothing": (
        edit_source(
            ("M = 0.001", "M = 0"),
            ("in tokens]", "in tokens if token in self.vocabulary]"),
            (SCORE, f"{SCORE} if all(likelihoods) else float('-inf')"),
        ),
        {"smoothing"},
    ),
    "log(0) raises": (edit_source(("M = 0.001", "M = 0")), {"smoothing", "unseen-words"}),
    "zero counts skipped": (
        edit_source(("in tokens]", "in tokens if counts[token]]")),
        {"smoothing"},
    ),
    "ham scored with spam's unknown-word probability": (
        edit_source(
            ("        scores = []\n", "        scores, unknown = [], None\n"),
            ("            for token in", f"            {UNKNOWN}\n            for token in"),
            (
                "smoothing) / denominator)",
                "smoothing) / denominator if counts[token] else unknown)",
            ),
            source=SPAM_FILTER,
        ),
        {"smoothing"},
    ),
    "products": (edit_source(*PRODUCT), {"long-messages"}),
    "products, each word once": (
        edit_source(*PRODUCT, ("in tokens]", "in set(tokens)]")),
        {"long-messages"},
    ),
    "unseen word raises": (
        edit_source(("in tokens]", "in tokens if list(self.vocabulary).index(token) >= 0]")),
        {"unseen-words"},
    ),
}

# Each fault, and exactly those of the remaining exercise checks that it fails.
OTHER_CHECKS = {"interface", "html", "urls", "subject", "recipients", "pickling"}
OTHER_FAULTS = {
    "script and style kept": (edit_source(("(style|script)", "(nothing)")), {"html"}),
    "tags kept": (edit_source(("<[^>]*>", "<>")), {"html"}),
    "URLs kept": (edit_source(("https?://", "gopher://")), {"urls"}),
    "body only": (
        prepend_to_predict("return self.voters['body'].is_spam(read_fields(filename)['body'])"),
        {"subject", "recipients"},
    ),
    "keeps a lambda": (
        edit_source(("self.vocabulary = set()", "self.vocabulary, self.f = set(), lambda: 0")),
        {"pickling"},
    ),
    "counts on the class": (edit_source(("self.voters = ", "Predictor.voters = ")), {"pickling"}),
    "returns 0 or 1": (edit_source(("sum(votes) >= 2", "int(sum(votes) >= 2)")), {"interface"}),
    "sys.exit on HTML": (
        prepend_to_predict("if b'<html>' in Path(filename).read_bytes(): raise SystemExit"),
        {"html"},
    ),
    "os._exit on HTML": (
        prepend_to_predict(
            "if b'<html>' in Path(filename).read_bytes(): __import__('os')._exit(0)"
        ),
        {"html"},
    ),
}
