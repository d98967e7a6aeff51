"""The `lcurve` program: its commands by task, and how errors become exit statuses."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lcurve.cli import cohorts, demo, locked, results, study, sweeps, validate
from lcurve.cli.options import reconfigure
from lcurve.errors import LcurveError
from lcurve.stopping import stopping_cleanly
from lcurve.text import in_terminal, suggestion
from lcurve.version import __version__

TASKS: dict[str, dict[str, Callable[..., None]]] = {
    "Start here": {"study": study.study, "demo": demo.demo},
    "Plan a study from a pilot's results": results.PLANNING,
    "Run a sweep step by step": sweeps.COMMANDS,
    "Look at the scores": results.SCORES,
    "Look inside the fits": results.FITS,
    "Prepare a cohort": cohorts.COMMANDS,
    "Use a model on new samples": {**locked.COMMANDS, "validate": validate.validate},
}
COMMANDS = {name: command for task in TASKS.values() for name, command in task.items()}
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


class _ByTask(TyperGroup):
    """Only the command that is called is built, which keeps `--help` quick."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}")
        alone = typer.Typer(**_PLAIN)
        layout = study.GroupedHelp if cmd_name == "study" else None
        alone.command(cmd_name, cls=layout)(COMMANDS[cmd_name])
        return typer.main.get_command(alone)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for task, commands in TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [
                        (name.ljust(width), (command.__doc__ or "").partition("\n")[0])
                        for name, command in commands.items()
                    ]
                )


app = typer.Typer(
    cls=_ByTask,
    help="How many samples, sequenced how deeply, does your predictor need?",
    no_args_is_help=True,
    **_PLAIN,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lcurve {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Searching the libraries' objects for garbage is an eighth of importing them, and most of
    # Python's exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        reconfigure(stream, errors="backslashreplace")
    try:
        with in_terminal(), stopping_cleanly():
            app(arguments, prog_name="lcurve")
    except (LcurveError, OSError) as error:
        from lcurve.storage import redact

        print(f"Error: {redact(str(error))}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", LcurveError.exit_status))
    except MemoryError:
        print(
            "Error: This needs more memory than the machine has. Use fewer samples, genes or "
            "workers, or a larger machine.",
            file=sys.stderr,
        )
        sys.exit(LcurveError.exit_status)
