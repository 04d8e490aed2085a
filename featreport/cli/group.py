"""The `featreport` command, which turns errors into exit codes."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Any

import click

import featreport as fr

DIFFERS, BAD_INPUT, NO_R, INTERRUPTED = 1, 2, 3, 130
# statsmodels imports these if it can, which is a fifth of a command's time. No command uses them.
_UNUSED = ("formulaic", "polars")


class _Commands(click.Group):
    """Turns errors into a message and an exit code, and warnings into plain lines."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        """As a process of its own, which mostly imports: there is little garbage to look for."""
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        for name in _UNUSED:
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]  # so importing it fails
        os.environ["SM_FORMULA_ENGINE"] = "patsy"
        return super().__call__(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every terminal has "²" or "‘"
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except fr.FeatreportError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(NO_R if isinstance(error, fr.RUnavailableError) else BAD_INPUT)
        except MemoryError:
            click.echo("Error: There is not enough memory for this data and model.", err=True)
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(fr.__version__, prog_name="featreport")
def main() -> None:
    """R's lm and glm, feature selection and reports.

    DATA is a file, - for standard input, or the name of a bundled data set such as airquality.
    A FORMULA is written as in R, in quotes: "Temp ~ Ozone + Wind".
    """
