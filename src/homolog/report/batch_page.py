"""A batch's report: one HTML file that needs no network and runs no script."""

import shlex
from base64 import b64encode
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from homolog.report.ramps import INK

_HEAD = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Homolog batch</title>
<style>
body {{ margin: 0 auto; padding: min(32px, 4vw); max-width: 1500px; font: 15px/1.45 system-ui, sans-serif;
  color: {INK}; background: #f4f5f8 }}
h1 {{ margin: 0 0 10px; font-size: 26px }}
header p {{ margin: 8px 0 }}
a {{ color: #2456b3; margin-right: 12px }}
main {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr));
  gap: 18px; margin-top: 24px }}
article {{ background: white; border-radius: 10px; border-top: 4px solid var(--tone); padding: 14px 16px;
  box-shadow: 0 1px 3px #0002; overflow-wrap: anywhere }}
article p {{ margin: 6px 0 0; font-size: 13px }}
h2 {{ display: flex; justify-content: space-between; align-items: start; gap: 8px;
  margin: 0; font-size: 16px }}
code {{ font-size: 12px; user-select: all }}
img {{ display: block; width: 100%; margin: 8px 0 }}
article > a {{ display: block; margin: 0 0 8px }}
dl {{ display: flex; flex-wrap: wrap; gap: 0 22px; margin: 0 }}
dt, .quiet {{ color: #697082; font-size: 13px }}
dd {{ margin: 0; font-weight: 600; font-variant-numeric: tabular-nums }}
.tag {{ flex: none; padding: 2px 10px; border-radius: 12px; background: var(--tone); color: white;
  font-size: 13px; font-weight: 600 }}
.failed {{ --tone: #b3261e }} .inconsistent {{ --tone: #c4500f }} .doubtful {{ --tone: #9a6c00 }}
.mended {{ --tone: #2f66c4 }} .ok {{ --tone: #2c7d4f }}
</style>
"""
_LEGEND = (
    "The worst come first. Each picture has the source on the left, and on the right the target, turned to "
    "face the same way and painted through the map. Grey has no partner, and a hollow dot is a landmark on "
    "the far side. Astray is the share of points that a route through another shape puts elsewhere. "
    "To step through them all and mend any, run <code>homolog view . --live</code> in this folder."
)


@dataclass(frozen=True, kw_only=True)
class Row:
    """A job's `Outcome`, with the JPEG file of its picture if it has one."""

    name: str
    status: str
    confidence: float | None
    matched: float | None
    astray: float | None
    note: str
    source: Path
    target: Path
    files: Sequence[str]
    thumbnail: Path | None


def page_name(job: str) -> str:
    """Where, in the folder of results, the viewer's page for the job of that name belongs."""
    return f"views/{job}.html"


def write_page(
    path: Path, *, job: str, rows: Sequence[Row], files: Sequence[str], pages: Collection[str] = ()
) -> None:
    """The page, for the folder in which it is to link to the rows' files, to `files` and to `pages`."""
    counts = Counter(row.status for row in rows)
    tags = " ".join(f'<span class="tag {status}">{count} {status}</span>' for status, count in counts.items())
    with path.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        stream.write(
            f"{_HEAD}<header><h1>homolog batch {escape(job)}</h1><p>{tags}</p>"
            f'<p>{_links(["report.csv", *files])}</p><p class="quiet">{_LEGEND}</p></header>\n<main>\n'
        )
        stream.writelines(_card(row, page_name(row.name) in pages) for row in rows)
        stream.write("</main></html>\n")


def _card(row: Row, has_page: bool) -> str:
    picture = closer = ""
    if row.thumbnail:
        jpeg = b64encode(row.thumbnail.read_bytes()).decode()
        picture = f'<img alt="the map" src="data:image/jpeg;base64,{jpeg}">'
        command = escape(f"homolog view . --live --job={shlex.quote(row.name)}")
        closer = f'<p class="quiet">{"Mend it" if has_page else "Look closer"}: <code>{command}</code></p>'
    if has_page:
        picture = f'<a href="{quote(page_name(row.name), errors="replace")}">{picture}Look closer, in 3D</a>'
    measures = (
        ("confidence", row.confidence, ".2f"),
        ("matched", row.matched, ".0%"),
        (
            "points corrected" if row.status == "mended" or "outvoted" in row.note else "astray",
            row.astray,
            ".0%",
        ),
    )
    figures = "".join(
        f"<div><dt>{name}</dt><dd>{value:{form}}</dd></div>"
        for name, value, form in measures
        if value is not None
    )
    return (
        f'<article class="{row.status}"><h2>{escape(row.name)}<span class="tag">{row.status}</span></h2>'
        f'<p class="quiet">{escape(row.source.name)} → {escape(row.target.name)}</p>'
        f"{picture}<dl>{figures}</dl><p>{escape(row.note)}</p><p>{_links(row.files)}</p>{closer}</article>\n"
    )


def _links(files: Sequence[str]) -> str:
    return " ".join(f'<a href="{quote(name, errors="replace")}">{escape(name)}</a>' for name in files)
