"""The last stages for a template that has hardly bent to meet its scan, as a face or a bone."""

from dataclasses import replace

from homolog.registration.deformation import Stage, deform
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import MEDIUM_NODES
from homolog.wrapping.lips import with_lips_pinned

# The template is fitted again with its bending stiff, which undoes what the search has let drift.
STIFF = Stage(MEDIUM_NODES, (100, 1000), 16, rings=6, normal_weight=0.06, momentum=0.8, reach=0.06, trip=6.0)
CLOSE = replace(STIFF, nodes=None, data_weights=(3000,), reach=0.015, normal_weight=0.03, feature_weight=0.4)


def face_fit(fit: Fit) -> Fit:
    """The fine fit that follows from a partial one of the template on the scan."""
    fit = deform(replace(fit, pair=replace(fit.pair, scale=fit.scale)), STIFF)
    if (opened := with_lips_pinned(fit)) is not fit:
        fit = deform(opened, STIFF)
    return deform(fit, CLOSE)
