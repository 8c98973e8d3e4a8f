"""The `homolog` command. Commands import numerical libraries only when they run, so help is instant."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from homolog.cli.atlas import atlas
from homolog.cli.batch import batch
from homolog.cli.console import complain
from homolog.cli.demo import demo
from homolog.cli.evaluate import evaluate
from homolog.cli.match import match
from homolog.cli.refine import refine
from homolog.cli.scan import scan
from homolog.cli.track import track
from homolog.cli.transfer import transfer
from homolog.cli.view import view
from homolog.cli.wrap import wrap
from homolog.errors import HomologError

USER_ERROR, INTERRUPTED = 2, 130

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (match, refine, wrap, track, transfer, evaluate, view, batch, atlas, demo):
    app.command()(command)
app.add_typer(scan, name="scan")


@app.callback(invoke_without_command=True)
def homolog(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """For every point of one 3D shape, find the same point on another."""
    if version:
        from importlib import metadata

        print(f"homolog {metadata.version('homolog')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit status."""
    with _notes() as notes:
        try:
            status = _run(arguments)
        except BaseException as error:
            if not _is_interruption(error):
                raise
            status = INTERRUPTED
    if status == INTERRUPTED:
        complain("interrupted; no file is left half written.")
    for note in notes if status == 0 else ():
        complain(note)
    return status


def _run(arguments: Sequence[str] | None) -> int:
    try:
        return app(arguments, prog_name="homolog", standalone_mode=False) or 0
    except HomologError as error:
        complain(str(error))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        complain(f"{error.format_message()} (See '{context.command_path if context else 'homolog'} --help'.)")
    except MemoryError:
        complain("there is not enough memory; decimate the shapes, or close other programs.")
    except OSError as error:  # such as printing to a full disk
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{error.strerror or error}; check the path and the free space.")
    return USER_ERROR


def _is_interruption(error: BaseException | None) -> bool:
    """Ctrl-C inside a compiled kernel or an extension's import comes out wrapped in another error."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _is_interruption(error.__cause__ or error.__context__)
    )


@contextmanager
def _notes() -> Iterator[list[str]]:
    """What the library logs during the block, such as a cache that it cannot write; each message once."""
    notes: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.getMessage() not in notes:
                notes.append(record.getMessage())

    logger, collector = logging.getLogger("homolog"), Collector()
    level = logger.level
    logger.addHandler(collector)
    logger.setLevel(logging.INFO)
    try:
        yield notes
    finally:
        logger.removeHandler(collector)
        logger.setLevel(level)
