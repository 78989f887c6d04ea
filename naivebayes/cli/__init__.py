"""The command line: arguments, printing and exit codes."""

import gc
import io
import sys
from importlib import import_module
from typing import Any, Final

import click

from naivebayes.cli.output import LogPrinter
from naivebayes.errors import NaiveBayesError
from naivebayes.formatting import escape_unprintable

# Each command's module, imported on demand: `filter` starts once for every message.
COMMAND_MODULES: Final = {
    "classifying": ("classify", "explain", "filter"),
    "grading": ("autograder", "grade"),
    "maintaining": ("forget", "info", "merge", "prune"),
    "measuring": ("compare", "corpus", "evaluate"),
    "syncing": ("sync",),
    "training": ("train",),
}

# A model is millions of objects without cycles, which frequent collections would only revisit.
GC_THRESHOLD: Final = 200_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in COMMAND_MODULES.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in COMMAND_MODULES.items():
            if cmd_name in names or cmd_name not in self.list_commands(ctx):  # all, for suggestions
                for member in vars(import_module(f"naivebayes.cli.{module}")).values():
                    if isinstance(member, click.Command) and member.name in names:
                        self.add_command(member)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # mail has characters that a console may lack
            sys.stdout.reconfigure(errors="backslashreplace")
        gc.set_threshold(GC_THRESHOLD)
        try:
            with LogPrinter() as ctx.obj:
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (NaiveBayesError, OSError) as error:
            message = _name_flags(str(error), self.get_command(ctx, ctx.invoked_subcommand or ""))
            raise click.ClickException(escape_unprintable(message)) from error
        except click.UsageError as error:
            error.ctx = None  # one line, without the summary of usage above it
            raise


def _name_flags(message: str, command: click.Command | None) -> str:
    """Replace each `parameter` in a library error with the command's flag of that name."""
    for option in command.params if command else ():
        if (flag := option.opts[-1]).startswith("--"):
            message = message.replace(f"`{flag.removeprefix('--').replace('-', '_')}`", flag)
    return message


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="naivebayes")
def main() -> None:
    """Sort mail with naive Bayes.

    A SOURCE is a message file, a directory, a mailbox, an archive, a table, or - for stdin. A
    CORPUS is labelled: a directory or archive with one source per label, a Takeout, or a table.
    """
