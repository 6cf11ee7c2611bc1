"""Label a scan, many scans, a folder or a BIDS data set."""

import argparse
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

from spine_label.batch import bids
from spine_label.batch.decisions import decision_tables
from spine_label.batch.instructions import unmatched_rows, with_decisions, with_seeds
from spine_label.batch.naming import name_levels
from spine_label.batch.records import FAILED
from spine_label.batch.siblings import formats_to_agree_with, former_formats, output_path, write_together
from spine_label.batch.sources import Source, Study, find_sources, group_stations
from spine_label.batch.store import RECORDS, Store
from spine_label.cli.printing import print_labeling, say, warn
from spine_label.correcting import Outcome
from spine_label.errors import OutputError, SpineLabelError
from spine_label.labeler import METHODS
from spine_label.model import load_model
from spine_label.reading.names import indexed_folder, scan_name
from spine_label.reading.provenance import provenance
from spine_label.reading.scan import chosen_series, read_scan
from spine_label.reading.working_scan import WorkingScan
from spine_label.writing.atomic import refuse_existing
from spine_label.writing.export import FORMATS, chosen_formats, format_of, refuse_scan_as_output
from spine_label.writing.findings import Findings

_USUAL_FORMATS = ("markups", "csv", "json", "picture")
_UNKNOWN_FORMATS = (".fcsv", ".tsv", ".txt", ".xlsx", ".html", ".jpg", ".jpeg", ".mhd", ".nhdr")
# Several formats share these, so they may select none.
_SHARED_ENDINGS = (".dcm", ".pdf", ".npz")
_MOST_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    formats = f"default: {', '.join(_USUAL_FORMATS)}; `all` leaves out the DICOM ones, which name the patient"
    add("scans", nargs="+", type=Path, metavar="SCAN", help="a file, a DICOM folder, a folder of scans or a BIDS root")
    add("-o", "--output", action="append", default=[], type=Path, metavar="OUT", help="a folder, or one scan's file")
    add("--format", action="append", choices=[*FORMATS, "all"], help=formats)
    add("--seed", action="append", default=[], metavar="LEVEL=R,A,S", help="a point in a level, in RAS millimetres")
    add("--seeds", type=Path, metavar="FILE", help="seeds as markups, or a table with columns scan, level, R, A, S")
    add("--decisions", type=Path, metavar="FILE", help="the summary page's table, unless it lies in the output folder")
    add("--model", type=Path, metavar="DIR", help="another model than the shipped one")
    add("--method", choices=list(METHODS), default="default")
    add("--lumbar", type=int, metavar="N", help="the number of lumbar vertebrae: 4, 5 (default) or 6")
    add("--thoracic", type=int, metavar="N", help="the number of thoracic ones: 11, 12 (default) or 13")
    add("--series", help="the DICOM series' number, description or UID; default: the one that suits best")
    add("--frame", type=int, metavar="N", help="which volume of a 4D scan, counted from 0")
    add("--stations", action="store_true", help="the scans are stations of one study: carry the names across")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="how many scans to label at once")
    add("--overwrite", action="store_true", help="replace existing outputs")


def run(arguments: argparse.Namespace) -> int:
    paths, outputs = [indexed_folder(path) for path in arguments.scans], arguments.output
    files = [path for path in outputs if _is_file_name(path, arguments)]
    if len(outputs) > 1 and files != outputs:
        raise OutputError("Give either one output folder or the names of output files.")
    is_bids = len(paths) == 1 and bids.is_bids(paths[0])
    if files and (len(paths) > 1 or is_bids or arguments.stations):
        raise OutputError(f"{files[0]} is one scan's file; for several scans, give a folder (-o).")
    counts = {kind: count for kind in ("lumbar", "thoracic") if (count := getattr(arguments, kind)) is not None}
    studies, strangers = with_seeds(_studies(paths, arguments, is_bids), arguments.seeds, arguments.seed, counts)
    if strangers:
        warn(f"{arguments.seeds} has seeds for scans not given: {_listed(strangers)}.")
    source = studies[0][0]
    alone = len(studies) == len(studies[0]) == 1
    if files and not alone:
        raise OutputError(f"{paths[0]} holds several scans, so give a folder (-o), not one scan's file.")
    if alone and (source.named or files or not (outputs or is_bids)):
        if outputs and (outputs[0] / RECORDS).is_dir():
            return _label_one_of_many(source, Store(outputs[0]), arguments)
        return _label_one(source, files, arguments)
    if not outputs and not is_bids:
        raise OutputError("Several scans need an output folder (-o).")
    output = outputs[0] if outputs else bids.default_output(paths[0])
    return _label_many(studies, output, is_bids, strangers, arguments)


def _is_file_name(path: Path, arguments: argparse.Namespace) -> bool:
    is_shared = path.suffix.lower() in _SHARED_ENDINGS
    if path.suffix.lower() in _UNKNOWN_FORMATS or (is_shared and not (format_of(path) or arguments.format)):
        raise OutputError(f"There is no format for {path.name}; use .mrk.json, .csv, .png, .nii.gz or --format.")
    return is_shared or format_of(path) is not None


def _studies(paths: list[Path], arguments: argparse.Namespace, is_bids: bool) -> list[Study]:
    if is_bids:
        return bids.find_studies(paths[0])
    sources = find_sources(paths, arguments.series)
    return group_stations(sources) if arguments.stations else [(source,) for source in sources]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)


def _named_files(files: list[Path], arguments: argparse.Namespace) -> dict[Path, str | None]:
    if not arguments.format:
        return {path: format_of(path) for path in files}
    if not files:
        raise OutputError("--format needs an output folder or file (-o).")
    format, *others = chosen_formats(arguments.format)
    if len(files) > 1 or others:
        raise SpineLabelError("With several formats, give a folder (-o), or files whose endings name the formats.")
    # Endings are shared by the kinds of JSON, of label image and of DICOM, but no further.
    selected, ending = format_of(files[0]), FORMATS[format].ending
    if not ending.endswith((Path(FORMATS[selected].ending) if selected else files[0]).suffix.lower()):
        raise OutputError(f"The name {files[0].name} does not suit {format}; end it in {ending}.")
    return {files[0]: format}


def _label_one(source: Source, files: list[Path], arguments: argparse.Namespace) -> int:
    if arguments.decisions:
        raise OutputError("--decisions is for the folder of results (-o) whose summary page gave them.")
    unchanged = {}
    if files or not arguments.output:
        outputs = _named_files(files, arguments)
    else:
        stem, formats = arguments.output[0] / scan_name(source.path), chosen_formats(arguments.format or _USUAL_FORMATS)
        others = former_formats(source.path, stem, formats) if arguments.overwrite else []
        outputs = {output_path(stem, format): format for format in (*formats, *others)}
        if not any(path.exists() for path in outputs):
            unchanged = {output_path(stem, format): format for format in formats_to_agree_with(source.path, stem)}
    for path in outputs:
        refuse_scan_as_output(source.path, path)
        if not arguments.overwrite:
            refuse_existing(path)
    model, image = load_model(arguments.model), read_scan(source.path, series=source.series, frame=arguments.frame)
    for path, (file, _) in product(outputs, provenance(image).frames):
        refuse_scan_as_output(file, path)
    if series := chosen_series(image):
        say(f"Using {series}." + ("" if source.series else " Choose another with --series."))
    scan = WorkingScan(image)
    (outcome,) = name_levels((source,), [scan], arguments.method, model)
    found = Findings(outcome.labeling, scan, model=model, annotation=outcome.annotation)
    write_together(found, outputs, unchanged, arguments.overwrite)
    print_labeling(outcome.labeling, outputs)
    return 0


def _label_one_of_many(source: Source, store: Store, arguments: argparse.Namespace) -> int:
    """In a batch's folder a scan keeps the name that it has there, and the summaries follow."""
    known = [each.result for each in store.read_all() if source.path.as_posix().endswith(f"/{each.result.scan}")]
    if len(known) == 1:
        source = replace(source, key=known[0].name, shown=known[0].scan)
    status = _label_many([(source,)], store.folder, False, [], arguments)
    if not status and (record := store.read(source.key)):
        print_labeling(Outcome.from_json(record.outcome).labeling, ())
    return status


def _label_many(
    studies: list[Study], output: Path, is_bids: bool, strangers: list[str], arguments: argparse.Namespace
) -> int:
    from tqdm import tqdm

    from spine_label.batch.job import Options, Report
    from spine_label.batch.run import run_batch
    from spine_label.batch.summary import PAGE, tally

    def report(done: Report) -> None:
        bar.update()
        notes = filter(None, [done.row.status, "done earlier" * done.unchanged, done.row.series])
        line = " ".join([f"[{next(counts)}/{total}] {done.row.name}: {', '.join(notes)}.", *done.row.messages])
        bar.write(line, file=sys.stderr)

    studies, undecided = with_decisions(studies, [*decision_tables(output), *filter(None, [arguments.decisions])])
    unmatched = unmatched_rows(strangers, "the seeds", studies) + unmatched_rows(undecided, "the decisions", studies)
    formats = chosen_formats(arguments.format or ((*_USUAL_FORMATS, "labels") if is_bids else _USUAL_FORMATS))
    options = Options(output, formats, arguments.method, arguments.model, arguments.frame, arguments.overwrite)
    if is_bids:
        bids.describe_derivatives(output)
    if undecided:
        warn(f"There are decisions for scans not given: {_listed(undecided)}.")
    total = sum(map(len, studies))
    counts = iter(range(1, total + 1))
    with tqdm(total=total, unit="scan", disable=None, leave=False) as bar:
        rows = run_batch(studies, options, arguments.jobs, report, unmatched)
    say(f"{tally(rows)} See {output / PAGE}")
    return int(any(row.status == FAILED for row in rows))
