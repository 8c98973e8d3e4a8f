"""The store, the folder of results and the workers."""

import os
from functools import partial

import pytest

from homolog.batch.folder import opened
from homolog.batch.workers import Failure, local_runner
from homolog.errors import HomologError


def test_work_is_kept_only_when_whole_and_redone_when_damaged(tmp_path):
    def make(folder):
        (folder / "a.txt").write_text("whole")
        return {"n": 1}

    def interrupted(folder):
        make(folder)
        raise KeyboardInterrupt

    with opened(tmp_path) as folder:
        with pytest.raises(KeyboardInterrupt):
            folder.store.kept("recipe", interrupted)
        first, again = folder.store.kept("recipe", make), folder.store.kept("recipe", interrupted)
        assert (first.fresh, again.fresh, again.facts) == (True, False, {"n": 1})
        (first.folder / "a.txt").write_text("who")
        assert folder.store.kept("recipe", make).fresh
        assert (first.folder / "a.txt").read_text() == "whole"


def test_edited_foreign_and_stale_files_are_set_aside_and_our_own_are_replaced(tmp_path):
    old, new, out = tmp_path / "old", tmp_path / "new", tmp_path / "out"
    old.write_text("old")
    new.write_text("new")
    with opened(out) as folder:
        folder.put(dict.fromkeys(["maps/own", "maps/edited", "maps/stale"], old))
    (out / "maps/edited").write_text("by hand")
    (out / "report.csv").write_text("foreign")
    (out / "maps/notes").write_text("unrelated")
    with opened(out) as folder:
        folder.put(wanted := dict.fromkeys(["maps/own", "maps/edited", "report.csv"], new))
        folder.keep_only(wanted)
    found = {p.relative_to(out).as_posix(): p.read_text() for p in out.glob("[!.]*/**/*") if p.is_file()}
    assert found == {
        "maps/own": "new",
        "maps/edited": "new",
        "maps/notes": "unrelated",
        "earlier/maps/edited": "by hand",
        "earlier/maps/stale": "old",
        "earlier/report.csv": "foreign",
    }


def test_a_second_batch_cannot_share_the_folder(tmp_path):
    with opened(tmp_path), pytest.raises(HomologError, match="another batch"), opened(tmp_path):
        pass


def test_a_crash_or_an_error_fails_its_own_task_alone():
    tasks = [os.getpid, partial(int, "x"), partial(os.write, 1, b"noise"), partial(os._exit, 3), os.getpid]
    with local_runner(1, jobs=len(tasks)) as run:
        before, error, noise, crash, after = (result for _, result in sorted(run(tasks)))
    assert isinstance(error, Failure) and "ValueError" in error.message and not error.crashed
    assert crash.crashed and "status 3" in crash.message
    assert noise == 5
    assert len({before, after, os.getpid()}) == 3
