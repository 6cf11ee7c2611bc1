"""Training for the Slicer module: `python -m spine_label.cli.training_job JOB.json` prints one JSON object a line.

The job has `folder`, `directory`, `settings`, `hold_out` and `overwrite`. Deleting its file cancels it.
"""

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spine_label.annotations.examples import Example, doubtful_note, load_examples
from spine_label.annotations.validation import is_draft, is_model_draft
from spine_label.cases import find_cases
from spine_label.errors import SpineLabelError
from spine_label.evaluation.folds import subject_folds
from spine_label.evaluation.held_out import card_section, held_out_runs
from spine_label.evaluation.runs import Run, has_seen, left_out_note, worst_runs
from spine_label.evaluation.summary import figure_rows, figures
from spine_label.model import Model, load_model, save_model
from spine_label.progress import Progress, part_of
from spine_label.reading.memory import is_out_of_memory
from spine_label.settings import Settings
from spine_label.training.fit import fit_model

_HOLD_OUT_ONE_IN = 5
_MEASURES = ("runs_right", "p10", "mean_error", "recall", "vertebra_error", "wrong_unwarned")
_WORST_CASES = 10
_WATCH_SECONDS = 0.2
_OUT_OF_MEMORY = "There is not enough memory to train on these scans; close other programs or use fewer scans."
# Held while a line is printed or the model is saved.
_UNINTERRUPTED = threading.RLock()


def main(job_file: Path) -> None:
    threading.Thread(target=_end_when_unwanted, args=(job_file,), daemon=True).start()
    job = json.loads(job_file.read_bytes())
    try:
        model, outcome = _train_and_test(job, lambda fraction, step: _say(fraction=fraction, step=step))
        with _UNINTERRUPTED:
            if job_file.exists():
                save_model(model, job["directory"], overwrite=job["overwrite"])
                _say(outcome=outcome)
    except SpineLabelError as error:
        _say(error=str(error))
    except Exception as error:
        text = f"Training failed unexpectedly ({error!r}); see the error log."
        _say(error=_OUT_OF_MEMORY if is_out_of_memory(error) else text, trace=traceback.format_exc())


def _train_and_test(job: dict[str, Any], progress: Progress) -> tuple[Model, dict[str, Any]]:
    cases, shipped = find_cases(job["folder"]), load_model()
    examples = load_examples(cases, part_of(progress, 0, 0.03))
    unseen = sum(not has_seen(shipped, example) for example in examples)
    subjects = _held_out_subjects(examples, shipped) if job["hold_out"] else set()
    held_out = [example for example in examples if example.case.subject in subjects]
    trained = [example for example in examples if example.case.subject not in subjects]
    share = 0.9 if held_out else 1
    model = fit_model(trained, Settings(**job["settings"]), part_of(progress, 0.03, share))
    ours, theirs = held_out_runs([model, shipped], held_out, part_of(progress, share, 1))
    tested = len({run.case for run in ours})
    outcome = {
        "directory": job["directory"],
        "levels": list(model.levels),
        "trained": len(trained),
        "drafts": sum(is_draft(example.annotation) for example in trained),
        "tested": tested,
        "notes": [doubtful_note(len(cases) - len(examples)), left_out_note(unseen, len(examples)) * job["hold_out"]],
    }
    card = model.card + (card_section(ours, len(held_out)) if held_out else "")
    return replace(model, card=card), outcome | _compared(ours, theirs)


def _held_out_subjects(examples: Sequence[Example], base: Model) -> set[str]:
    """One in five of the people who can test both models, leaving someone to train on.

    A network does well on the scans that it has seen, and a model agrees with its own drafts.
    """
    unfit = {each.case.subject for each in examples if has_seen(base, each) or is_model_draft(each.annotation)}
    cases = [example.case for example in examples if example.case.subject not in unfit]
    subjects = {case.subject for case in cases}
    if len(subjects) < 2:
        return subjects if unfit else set()
    return {case.subject for case in subject_folds(cases, min(len(subjects), _HOLD_OUT_ONE_IN))[-1].test}


def _compared(ours: Sequence[Run], shipped: Sequence[Run]) -> dict[str, Any]:
    """The figures of this model and of the shipped one, and this model's worst cases."""
    seeded, unseeded = (
        [figures([run for run in runs if bool(run.seed) == has_seed]) for runs in (ours, shipped)]
        for has_seed in (True, False)
    )
    rows = figure_rows(seeded, _MEASURES)
    rows += [["Scans wholly right with no seed", *row[1:]] for row in figure_rows(unseeded, ["scans_right"])]
    worst = [
        {
            "case": run.case.name,
            "found": [score.level for score in run.scores if score.found],
            "verdict": run.refusal or run.verdict,
            "discs": {name: disc.center for name, disc in run.labeling.discs.items()} if run.labeling else {},
        }
        for run in worst_runs([run for run in ours if run.seed])[:_WORST_CASES]
    ]
    return {"figures": rows, "worst": worst}


def _say(**message: Any) -> None:
    with _UNINTERRUPTED:
        os.write(sys.stdout.fileno(), f"{json.dumps(message)}\n".encode())


def _end_when_unwanted(job_file: Path) -> None:
    """The job is cancelled when its file is gone, and orphaned when nobody reads what it prints."""
    with suppress(OSError):
        while job_file.exists():
            _say()
            time.sleep(_WATCH_SECONDS)
    with _UNINTERRUPTED:
        os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
