"""An evaluation -> one self-contained HTML page, which runs no script and makes no request."""

import os
import warnings
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Final

from naivebayes.errors import UsageError, require_extra
from naivebayes.evaluation import plots
from naivebayes.evaluation.corpus import parse_or_get_empty
from naivebayes.evaluation.results import WORST_MISTAKE_COUNT, Comparison, Evaluation, Mistake
from naivebayes.formatting import escape_unprintable
from naivebayes.mail.parsing.normalization import normalize_text
from naivebayes.weighted.words import split_words

with require_extra("report"):
    import jinja2
    from matplotlib import rc_context
    from matplotlib.figure import Figure

HIGHLIGHTED_WORD_COUNT: Final = 25
EXCERPT_LENGTH: Final = 700
OWNER_ONLY: Final = 0o600

type Spans = list[tuple[str, float]]  # pieces of a text, with their contributions to the verdict


def write_report(path: str | os.PathLike[str], result: Evaluation | Comparison) -> None:
    """Write the page, readable by its owner alone, since it quotes the misclassified mail.

    For a comparison, the details are those of its first naive Bayes classifier.
    """
    file_path = validate_report_path(path)
    page = _render_page(result)
    try:
        file_path.touch(OWNER_ONLY)
        if file_path.is_file():  # as opposed to a device or a pipe
            file_path.chmod(OWNER_ONLY)  # an existing file kept its mode
        file_path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {str(file_path)!r}: {error.strerror}") from error


def validate_report_path(path: str | os.PathLike[str]) -> Path:
    """A mistyped path must not replace a model or a mailbox with a report."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise UsageError(f"the report's directory {str(path.parent)!r} does not exist: create it")
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise UsageError(f"{str(path)!r} would be overwritten: end the report's name in .html")
    return path


def _render_page(result: Evaluation | Comparison) -> str:
    candidates = [result] if isinstance(result, Evaluation) else list(result.values())
    evaluation = next((each for each in candidates if each.voter_names), candidates[0])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_escape_control_characters,
    )
    environment.filters.update(data_url=_encode_data_url, split_spans=_highlight_message)
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        comparison=result if isinstance(result, Comparison) else None,
        worst_mistakes=evaluation.mistakes[:WORST_MISTAKE_COUNT],
        voter_rows=list(_build_voter_rows(evaluation)),
        plots=plots,
    )


def _escape_control_characters(value: object) -> object:
    """Jinja escapes only markup. Its own output, which has `__html__`, is already escaped."""
    return value if hasattr(value, "__html__") else escape_unprintable(str(value))


def _encode_data_url(figure: Figure) -> str:
    image = BytesIO()
    # Text stays text, since a browser has more fonts. The fixed salt makes the file reproducible.
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "naivebayes"})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(image.getvalue()).decode()


def _build_voter_rows(evaluation: Evaluation) -> Iterator[tuple[str, int, float, float]]:
    """Each voter's name and message count, then on those messages its error rate and the vote's."""
    for name, metrics in evaluation.voter_metrics.items():
        vote_errors = sum(not o.is_correct for o in evaluation.outcomes if name in o.verdict.votes)
        yield name, metrics.total, metrics.errors / metrics.total, vote_errors / metrics.total


def _highlight_message(mistake: Mistake) -> tuple[Spans, Spans]:
    """The spans of the subject and of the body."""
    contributions: defaultdict[str, float] = defaultdict(float)
    for clue in mistake.explanation.clues if mistake.explanation else ():
        if clue.voter in ("body", "subject"):
            for word in (words := clue.token.split()):  # the words of a pair share its contribution
                contributions[word] += clue.push / len(words)
    ranked = sorted(contributions.items(), key=lambda item: -abs(item[1]))
    largest = dict(ranked[:HIGHLIGHTED_WORD_COUNT])

    def split_spans(text: str) -> Spans:
        excerpt, spans, end = " ".join(normalize_text(text, EXCERPT_LENGTH).split()), [], 0
        for original in split_words(excerpt):
            start, word = excerpt.index(original, end), original.casefold()
            token = word if word in contributions else word.removesuffix("s")  # as `classic` stems
            spans += [(excerpt[end:start], 0.0), (original, largest.get(token, 0.0))]
            end = start + len(original)
        return [*spans, (" …", 0.0)] if len(text) > EXCERPT_LENGTH else spans

    message = parse_or_get_empty(mistake.entry)
    return split_spans(message.subject), split_spans(message.body)
