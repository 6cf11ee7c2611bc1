"""Naming the levels of a study with what the user said about it."""

from collections.abc import Sequence

from spine_label.anatomy import Numbering
from spine_label.batch.sources import Study
from spine_label.correcting import Outcome, label_afresh
from spine_label.correcting.doubting import as_sure_as_seeds, trust_in
from spine_label.image.geometry import Point
from spine_label.labeler import Labeler
from spine_label.model import Model
from spine_label.reading.seeds import add_seed
from spine_label.reading.working_scan import WorkingScan
from spine_label.stations import label_stations


def name_levels(study: Study, scans: Sequence[WorkingScan], method: str, model: Model) -> list[Outcome]:
    """Seeds that an earlier result named keep its doubt. A station that fails has no discs, and a warning."""
    seeds: dict[str, Point] = {}
    for source in study:
        for name, point in source.seeds.items():
            add_seed(seeds, name, point, source.key)
    descriptions, numbering = study[0].descriptions, study[0].numbering
    if len(scans) == 1:
        labeler = Labeler(scans[0], method=method, model=model)
        return [label_afresh(labeler, seeds, numbering, descriptions=descriptions)]
    trust = {name: trust_in(descriptions.get(name, "")) for name in seeds}
    outcomes = name_stations(scans, seeds, numbering, method, model)
    return [Outcome.of(as_sure_as_seeds(each.labeling, trust)) for each in outcomes]


def name_stations(
    scans: Sequence[WorkingScan], seeds: dict[str, Point], numbering: Numbering, method: str, model: Model
) -> list[Outcome]:
    found = label_stations(
        scans, seeds, method=method, model=model, lumbar=numbering.lumbar, thoracic=numbering.thoracic
    )
    return [Outcome.of(labeling) for labeling in found]
