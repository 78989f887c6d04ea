"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from naivebayes.recipes import RECIPE_NAMES
from naivebayes.voting import validate_cost

model = click.option(
    "-m",
    "--model",
    "path",
    metavar="PATH",
    envvar="NAIVEBAYES_MODEL",
    default=lambda: str(Path(click.get_app_dir("naivebayes"), "mail.model")),
    help="The model file. Default: $NAIVEBAYES_MODEL, or one in your application directory.",
)
recipe = click.option(
    "--recipe",
    type=click.Choice(RECIPE_NAMES, case_sensitive=False),
    help="Which voters, tokens and vote to use.",
)
cost = click.option(
    "--false-positive-cost",
    "cost",
    default=1.0,
    show_default=True,
    callback=lambda _context, _option, value: validate_cost(value),
    help="How many missed spams are as bad as one real mail called spam.",
)
workers = click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=os.process_cpu_count,
    help="Processes to use if there is much to read. Default: one for each core.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
text = click.option("--text", help="Plain text, in place of a message.")
folds = click.option("--folds", default=5, show_default=True, help="For cross-validation.")
seed = click.option("--seed", default=0, show_default=True, help="Decides the folds.")
report = click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Write an HTML report here."
)


def add_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that a command passes on as `label_column`, `text_column` and `encoding`."""
    for flag, description in (
        ("--encoding", "A table's character encoding, such as gbk or cp1251."),
        ("--text-column", "A table's column of text."),
        ("--label-column", "A table's column of labels."),
    ):
        command = click.option(flag, metavar="NAME", help=description)(command)
    return command
