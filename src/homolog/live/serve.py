"""`serve`: a live page for a result or for a batch."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from homolog.errors import SettingsError
from homolog.files import PathLike
from homolog.live.pair import pair_session
from homolog.live.server import Jobs, listening
from homolog.report.viewing import View


def serve(
    view: View,
    output: PathLike,
    *,
    map_output: PathLike | None = None,
    mask: PathLike | None = None,
    scan_mask: PathLike | None = None,
    port: int = 0,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve a view's page on this machine until Ctrl-C. In it, landmarks and paint solve the result again.

    Args:
        view: what `homolog.view` returns.
        output: where Save writes the map, or the wrapped shape. A file that is there is first copied aside.
        map_output: where it writes a wrap's map.
        mask, scan_mask: files with a number a vertex, as `wrap` takes them. Their regions start painted.
        port: by default, any that is free.
        announce: called with the page's address, which holds the token.
    """
    if not isinstance(view, View):
        raise SettingsError(f"cannot serve a {type(view).__name__}; give what `homolog.view` returns for it.")
    session = pair_session(view, output, map_output=map_output, mask=mask, scan_mask=scan_mask)
    _serve(Jobs(lambda number: session), port, announce)


def serve_batch(
    folder: PathLike,
    *,
    job: str | None = None,
    show: str | None = None,
    up: str = "auto",
    port: int = 0,
    announce: Callable[[str], None] = print,
) -> None:
    """The same for a batch's folder of results, from the job of that name or the worst.

    Save keeps the mend in that folder and runs the batch again, so that its tables and means follow.
    """
    from homolog.live.results_folder import ResultsFolder

    results = ResultsFolder.read(folder)
    _serve(
        Jobs(partial(results.session, show=show, up=up), results.labels, results.number_of(job)),
        port,
        announce,
    )


def _serve(jobs: Jobs, port: int, announce: Callable[[str], None]) -> None:
    with listening(jobs, port=port) as address, suppress(KeyboardInterrupt):
        announce(address)
        while True:
            time.sleep(60)  # unlike a wait for a thread, Ctrl-C ends this on every system
