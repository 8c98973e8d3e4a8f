"""How long the live page's server takes to answer an edit, on generated shapes.

python benchmarks/live_page.py [--vertices 5000]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import homolog
from homolog.generated.figures import specimen, true_map
from homolog.generated.kinds import CREATURE
from homolog.live.pair import pair_session
from homolog.report.edits import Edits

EDITS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=5000)
    count = parser.parse_args().vertices
    ours, theirs = (specimen(CREATURE, pose=pose, vertices=count, seed=pose) for pose in (1, 2))
    truth, picks = true_map(ours, theirs), np.random.default_rng(0).choice(len(ours.rest), EDITS)
    pairs, tail = [(int(pick), int(truth[pick])) for pick in picks], np.argsort(theirs.rest[:, 2]).tolist()
    runs = {
        "landmark": [Edits(tuple(pairs[:n]), ("",) * n) for n in range(1, EDITS + 1)],
        "paint": [Edits(regions=((), tuple(tail[: n * count // 200]))) for n in range(1, EDITS + 1)],
    }
    for method in (homolog.match, homolog.wrap):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / ("map.npz" if method is homolog.match else "wrapped.ply")
            session = pair_session(homolog.view(method(ours.shape, theirs.shape)), output)
            for name, run in runs.items():
                times = []
                for edits in run:
                    started, cpu = time.perf_counter(), time.process_time()
                    json.dumps(session.solve({"edits": edits.data}))
                    times.append((time.perf_counter() - started, time.process_time() - cpu))
                wall, cpu = np.median(times, axis=0)
                print(
                    f"{method.__name__:6} {name:9} {wall:.2f} s ({cpu:.2f} s of CPU), the median of {EDITS}"
                )


if __name__ == "__main__":
    main()
