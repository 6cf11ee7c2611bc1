"""Measure how well a method labels a folder of annotated scans."""

import argparse
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path

from spine_label.cases import Case, find_cases, pair_cases, read_case_names
from spine_label.cli.printing import say, warn
from spine_label.cli.progress_bar import progress_bar
from spine_label.errors import OutputError
from spine_label.labeler import METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="scans, each beside its NAME.mrk.json")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write CSV, JSON and an HTML report here")
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("--model", metavar="DIR", help="the model to test or, when training, whose settings to use")
    parser.add_argument(
        "--seeds",
        choices=("all", "discs", "none"),
        default="all",
        help="start from every annotated level (the default), from every disc, or once with no seed",
    )
    training = parser.add_mutually_exclusive_group()
    training.add_argument("--folds", type=int, metavar="N", help="cross-validate by subject, training N models")
    training.add_argument(
        "--leave-out",
        metavar="GROUP[=VALUE]",
        help="test each `sequence` or `source` on a model trained without it, or only one, as in sequence=T1",
    )
    parser.add_argument("--set-aside", type=Path, metavar="FILE", help="leave out these cases: one name a line")
    parser.add_argument("--random-seed", type=int, default=0, metavar="N", help="decides the clicks")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="scans labeled at a time")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier evaluation in DIR")


def run(arguments: argparse.Namespace) -> int:
    from spine_label.annotations.examples import each_example
    from spine_label.evaluation import folds
    from spine_label.evaluation.outputs import FILE_NAMES, write_outputs
    from spine_label.evaluation.runs import evaluate, unseen_cases
    from spine_label.evaluation.summary import figure_rows, summarize
    from spine_label.model import load_model
    from spine_label.writing.atomic import refuse_existing

    if arguments.output and arguments.output.is_file():
        raise OutputError(f"{arguments.output} is a file; the evaluation needs a folder (-o).")
    if arguments.output and not arguments.overwrite:
        for name in FILE_NAMES:
            refuse_existing(arguments.output / name)
    set_aside = read_case_names(arguments.set_aside) if arguments.set_aside else []
    cases, model, splits = find_cases(arguments.folder, set_aside), load_model(arguments.model), []
    described = Path(arguments.model).resolve().name if arguments.model else "shipped"
    if arguments.leave_out:
        splits = folds.left_out_folds(cases, *arguments.leave_out.split("=", 1))
        described = f"trained with {arguments.leave_out} left out"
    elif arguments.folds is not None:
        splits = folds.subject_folds(cases, arguments.folds)
        described = f"cross-validated by subject in {arguments.folds} folds"

    options = {"seeds": arguments.seeds, "random_seed": arguments.random_seed, "jobs": arguments.jobs}
    with progress_bar() as progress, _left_out() as notes:
        if splits:
            runs = folds.cross_validate(splits, arguments.method, model.settings, progress=progress, **options)
        else:
            unseen = unseen_cases(each_example(cases), arguments.method, model)
            runs = evaluate(unseen, arguments.method, model, progress=progress, **options)
    summary = summarize(runs, notes + _set_aside_notes(arguments.folder, set_aside, cases))
    columns = {"all": summary.overall, **(kinds if len(kinds := summary.groups["kind"]) > 1 else {})}
    # Neither a closed pipe nor a full disk may cost both the files and the figures.
    try:
        if arguments.output:
            setup = {
                "folder": arguments.folder.resolve().name,
                "method": arguments.method,
                "model": described,
                **options,
            }
            write_outputs(arguments.output, runs, summary, setup, overwrite=arguments.overwrite)
    finally:
        _print_table([["", *columns], *figure_rows(columns.values())])
    say("\n".join(["", *summary.verdict]))
    for caveat in summary.caveats:
        warn(caveat)
    if arguments.output:
        say(f"\nReport: {arguments.output / FILE_NAMES[-1]}")
    return 0


@contextmanager
def _left_out() -> Iterator[list[str]]:
    """What is logged about scans that are left out belongs in the report."""
    notes: list[str] = []
    logger, handler = logging.getLogger("spine_label"), BufferingHandler(capacity=1000)
    logger.addHandler(handler)
    try:
        yield notes
    finally:
        logger.removeHandler(handler)
    notes += dict.fromkeys(record.getMessage() for record in handler.buffer)


def _set_aside_notes(folder: Path, names: Sequence[str], kept: Sequence[Case]) -> list[str]:
    """One list may serve several folders, so a name that is not here is no error."""
    found = sorted({case.name for case in pair_cases(folder)[0]} - {case.name for case in kept})
    return [f"Set aside, of the {len(names)} names listed: {', '.join(found) or 'none'}."] if names else []


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    width = max(len(row[0]) for row in rows)
    print("\n".join(title.ljust(width) + "".join(cell.rjust(11) for cell in cells) for title, *cells in rows))
