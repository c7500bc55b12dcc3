"""The `dipstick` program: its commands, and how it reports trouble."""

import io
import sys
import warnings
from collections import Counter
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

import dipstick
from dipstick.cli.check import check
from dipstick.cli.pool import pool
from dipstick.cli.release import release
from dipstick.cli.schema import schema
from dipstick.cli.study import study
from dipstick.render.text import printable

LESS_MEMORY = "Use fewer rows, columns or levels, close other programs, or use a larger machine."


class Command(TyperCommand):
    """Refuses a repeated option, where the parser would keep only its last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and count > 1:
                raise ValueError(
                    f"{option.opts[0]} is given {count} times, but it takes one value. Give it "
                    "once, and run the command again for another."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can print local variables, which hold people's data
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (pool, schema, check, release, study):
    app.command(cls=Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dipstick {dipstick.__version__}")
        raise typer.Exit


@app.callback()
def _dipstick(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Honest inference from differentially private synthetic data."""


def _say(kind: str, message: object) -> None:
    print(f"{kind}:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would refuse most scripts
    with warnings.catch_warnings():
        once = cache(lambda text: _say("Warning", text))  # every copy can give the same warning
        warnings.showwarning = lambda message, *_, **__: once(str(message))
        try:
            app(arguments, prog_name="dipstick")
        except MemoryError:
            _say("Error", f"There is not enough memory. {LESS_MEMORY}")
            sys.exit(2)
        except BrokenExecutor:
            _say("Error", f"A worker process was killed, most likely for memory. {LESS_MEMORY}")
            sys.exit(2)
        except (ValueError, OSError) as error:
            _say("Error", error)
            sys.exit(2)
        except ModuleNotFoundError as error:
            if error.name != "opendp":
                raise
            _say("Error", f"This needs {error.name}. Install dipstick[release], which brings it.")
            sys.exit(2)
