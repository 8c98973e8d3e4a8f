"""With two maps, each is the other's only witness."""

from dataclasses import replace
from functools import partial

from simple_shapes import creature

import homolog
from homolog.batch import cycles, tasks
from homolog.batch.folder import opened
from homolog.batch.jobs import jobs_of
from homolog.batch.settings import BatchSettings
from homolog.generated.figures import Specimen, true_map


def test_only_the_wrong_one_of_two_maps_is_inconsistent_though_it_is_the_more_confident(tmp_path):
    hub, *others = (creature(pose, 800) for pose in range(3))
    turned, paths = Specimen(hub.shape, hub.rest * (-1, 1, -1)), [tmp_path / f"{n}.ply" for n in range(3)]
    for each, path in zip((hub, *others), paths, strict=True):
        homolog.save(each.shape, path)
    jobs = jobs_of(BatchSettings(job="match", template=paths[0], targets=paths[1:], output=tmp_path / "out"))
    planted = true_map(hub, others[0]), true_map(turned, others[1])

    with opened(tmp_path / "out") as folder:
        results = []
        for job, indices, score in zip(jobs, planted, (0.7, 0.9), strict=True):
            found = homolog.Correspondence.from_indices(*map(homolog.load, (job.source, job.target)), indices)
            fit = folder.store.kept(job.name, partial(tasks.keep_map, replace(found, score=score)))
            results.append(tasks.Result(job, (job.source.name, job.target.name), fit, fit))
        ballots = cycles.ballots_of(results)
        right, wrong = (cycles.vote(each.spoke, each.witnesses(), folder.store)[0] for each in ballots)

    assert right.verdict != "disagrees" and not (right.astray or 0) > cycles.MOST_ASTRAY
    assert wrong.verdict == "disagrees" and wrong.astray > 0.5
