"""The table of decisions that the summary page gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spine_label.batch.checking import checked
from spine_label.batch.records import Record
from spine_label.batch.saving import save_result
from spine_label.batch.store import Store
from spine_label.correcting import Outcome
from spine_label.errors import AnnotationError
from spine_label.model import Model
from spine_label.reading.tables import read_table
from spine_label.reading.working_scan import WorkingScan

CONFIRM, OTHER_COUNT = "confirm", "other count"
OUTDATED = "A decision was made on an earlier result of this scan and is not applied; decide again."
_COLUMNS = {"name": "name", "scan": "name", "decision": "decision", "checked_by": "checked_by", "result": "result"}


@dataclass(frozen=True)
class Decision:
    """`result` is the token of the result that the person saw; a row typed by hand has none."""

    choice: str
    by: str
    result: str

    @property
    def key(self) -> str:
        return f"{self.result} {self.choice}"


def decision_tables(output: Path) -> list[Path]:
    """Those that lie in a results folder, the latest last. A browser numbers its downloads."""
    return sorted(output.glob("decisions*.csv"), key=lambda path: path.stat().st_mtime)


def read_decisions(tables: Iterable[Path]) -> dict[str, list[Decision]]:
    """By the scan's name as it is written."""
    decisions = defaultdict(list)
    for path in tables:
        for line, row in read_table(path, _COLUMNS, {"name", "decision"}.issubset, "the columns name and decision"):
            choice = " ".join(row["decision"].lower().split())
            if choice not in (CONFIRM, OTHER_COUNT, ""):
                raise AnnotationError(f"{path}, line {line}: a decision is {CONFIRM!r} or {OTHER_COUNT!r}.")
            if choice and not row["name"]:
                raise AnnotationError(f"{path}, line {line}: the decision names no scan.")
            if choice:
                by = row.get("checked_by", "").removeprefix("'")
                decisions[row["name"]].append(Decision(choice, by, row.get("result", "").lower()))
    return decisions


def due(record: Record, decisions: Sequence[Decision]) -> Decision | None:
    """The latest decision about the result that the record holds now."""
    fitting = [each for each in decisions if each.result == record.token or not (each.result or record.result.checked)]
    return fitting[-1] if fitting else None


def is_outdated(record: Record, decisions: Sequence[Decision]) -> bool:
    """Whether the latest decision is about a result that has since changed in some other way."""
    return bool(decisions and decisions[-1].result and decisions[-1].key not in record.decisions)


def apply_decision(store: Store, record: Record, decision: Decision, scan: WorkingScan, model: Model) -> Record:
    before, confirms = Outcome.from_json(record.outcome), decision.choice == CONFIRM
    outcome = before.confirm(decision.by) if confirms else before.use_other_count(decision.by)
    record = checked(record, "confirmed" if confirms else "other count chosen")
    return save_result(store, replace(record, decisions=[*record.decisions, decision.key]), outcome, scan, model)
