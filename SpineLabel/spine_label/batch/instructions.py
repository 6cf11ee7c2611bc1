"""Giving each scan of a run what the user's tables and options say about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath

from spine_label.anatomy import numbering_of
from spine_label.batch.decisions import Decision, read_decisions
from spine_label.batch.records import UNMATCHED, SummaryRow
from spine_label.batch.sources import Study
from spine_label.errors import SeedError
from spine_label.image.geometry import Point
from spine_label.reading.matching import matching_scans
from spine_label.reading.names import SCAN_ENDINGS, ending_of
from spine_label.reading.seeds import SeedFile, add_seed, parse_seed

# Comparing each name with all of a large cohort takes a while.
_MOST_HINTS = 20


def with_seeds(
    studies: Sequence[Study], table: Path | None, typed: Sequence[str], counts: Mapping[str, int]
) -> tuple[list[Study], list[str]]:
    """Also returns the table's scans that are none of these. Its numbers of vertebrae overrule `counts`."""
    seeds: dict[str, dict[str, Point]] = {}
    own_counts: dict[str, dict[str, int]] = {}
    described: dict[str, dict[str, str]] = {}
    strangers: list[str] = []
    if table:
        file = SeedFile.read(table)
        # Seeds that name no scan are for the one study there is, in whichever station they lie.
        sources = [source for study in studies for source in (study[:1] if "" in file.by_scan else study)]
        scans = {source.key: source.path for source in sources}
        (seeds, strangers), own_counts = file.assigned(scans), file.counts_of(scans)
        described = file.descriptions_of(scans)
    if typed and len(studies) > 1:
        raise SeedError(
            "--seed is for one scan; give several scans a table (--seeds), or say that they are --stations."
        )
    for text in typed:
        add_seed(seeds.setdefault(studies[0][0].key, {}), *parse_seed(text), f"--seed {text}")
    seeded = []
    for study in studies:
        own = {kind: count for source in study for kind, count in own_counts.get(source.key, {}).items()}
        descriptions = {name: text for source in study for name, text in described.get(source.key, {}).items()}
        # The markups of a spine with an L6 say so themselves.
        numbering = replace(numbering_of(set(descriptions)), **{**counts, **own})
        seeded.append(
            tuple(
                replace(each, seeds=seeds.get(each.key, {}), descriptions=descriptions, numbering=numbering)
                for each in study
            )
        )
    return seeded, strangers


def with_decisions(studies: Sequence[Study], tables: Sequence[Path]) -> tuple[list[Study], list[str]]:
    """Also returns the tables' scans that are none of these."""
    decisions, by_key = read_decisions(tables), defaultdict[str, list[Decision]](list)
    keys = matching_scans(decisions, {each.key: each.path for study in studies for each in study})
    for written, fitting in keys.items():
        if len(fitting) == 1:
            by_key[fitting[0]] += decisions[written]
    decided = [tuple(replace(each, decisions=tuple(by_key[each.key])) for each in study) for study in studies]
    return decided, [written for written, fitting in keys.items() if len(fitting) != 1]


def unmatched_rows(strangers: Sequence[str], table: str, studies: Sequence[Study]) -> list[SummaryRow]:
    """A row for each name in a table that is probably mistyped. The folders above a scan are left out."""
    keys, rows = [source.key for study in studies for source in study], list[SummaryRow]()
    for written in strangers:
        is_absolute = PureWindowsPath(written).anchor and not written.startswith("\\x")
        name = PureWindowsPath(written).name if is_absolute else written
        near = (
            get_close_matches(name.removesuffix(ending_of(Path(name), SCAN_ENDINGS)), keys, 1)
            if len(rows) < _MOST_HINTS
            else []
        )
        hint = f"is it {near[0]}?" if near else "correct its name."
        rows.append(SummaryRow(name, "", UNMATCHED, [f"A row of {table} names this scan, which was not given; {hint}"]))
    return rows
