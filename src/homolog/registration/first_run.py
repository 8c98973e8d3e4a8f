"""The first run after an install, which compiles the engine's kernels in two processes.

numba compiles one function at a time in a process, and the loop takes as long as all the others. So this
process compiles the loop while a helper, this file, does a tiny job and leaves the rest in the cache.
"""

import gc
import os
import subprocess
import sys
from contextlib import suppress

import numpy as np

from homolog.compute import limit_threads, thread_count
from homolog.geometry.arap import Arap, Pose, padded
from homolog.geometry.ldl import Systems
from homolog.geometry.mesh import Mesh
from homolog.geometry.neighbors import as_keys, nearest_of_few
from homolog.geometry.shape import Shape
from homolog.geometry.spots import closest_spots
from homolog.geometry.surface import prepare
from homolog.registration.energy import cost
from homolog.registration.fit import Fit
from homolog.registration.loop import FIXED, Steps, run_steps
from homolog.registration.pair import LONGEST_EDGE, Pair
from homolog.registration.partners import Geodesics, Nodes, Side

PATIENCE = 30  # seconds for which the helper is awaited. What it has not done is compiled on first use
_TETRAHEDRON = Mesh(np.eye(4, 3) * [1, 2, 3], np.array([[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]]))


def compile_engine() -> None:
    """Do so, if the kernels are not yet in the cache and there is a core to spare."""
    if thread_count() < 2 or not sys.executable or not run_steps.awaits_caching():
        return
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with (
        suppress(OSError, subprocess.TimeoutExpired),
        subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet) as helper,
    ):
        try:
            _compile_loop()
            helper.wait(PATIENCE)
        finally:
            helper.kill()


def _tiny_surface() -> Arap:
    return Arap(_TETRAHEDRON.points, _TETRAHEDRON.graph, _TETRAHEDRON.mass)


def _compile_loop() -> None:
    """By a call with no steps, and with arguments of the types that `relax` gives it."""
    arap, indices = _tiny_surface(), np.arange(4)
    vectors, numbers = padded(arap.points), arap.mass
    nodes = Nodes(arap.edges, indices < 0, indices, indices.astype(np.uint32), *[vectors] * 3, *[numbers] * 3)
    frames = Pose.of(arap.points).frames
    side = Side(nodes, as_keys(vectors), frames, indices, numbers, Geodesics(indices, vectors))
    systems = Systems(arap.pattern, arap.points, arap.points)
    steps = Steps(np.empty(0), 0, False, 0, 0, 0.0, 0.0, FIXED, 1, 0.0, 0.0, 0.0, False, 1.0, 1.0)
    run_steps(side, side, systems, systems, steps, 1.0)


def _compile_others() -> None:
    """Those that the loop calls come first, so that it finds them ready."""
    arap = _tiny_surface()
    nearest_of_few(queries=arap.points, points=arap.points)
    arap.deform(arap.points, 1.0, steps=1)
    surface = prepare(Shape(arap.points, _TETRAHEDRON.faces), longest_edge=4 * LONGEST_EDGE)
    pair = Pair.of(surface, surface)
    level = pair.source.fine
    cost(Fit.unpaired(pair, level, level, level.pose(level.points), 1.0))
    closest_spots(surface.proxy, level.points, level.vertices)


if __name__ == "__main__":
    gc.disable()  # numba makes millions of objects, and this process is short-lived
    limit_threads(1)
    _compile_others()
    gc.freeze()
