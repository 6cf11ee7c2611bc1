"""Labeling the stations of one study with one chain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from spine_label.anatomy import Numbering
from spine_label.constraints import CLICK_MM, Seeds, coordinates
from spine_label.errors import ScanError, SeedError, SpineLabelError
from spine_label.image.stitching import show_the_same, stitched
from spine_label.image.volume import Volume
from spine_label.labeler import Labeler
from spine_label.model import Model, load_model
from spine_label.reading.masks_as_scans import refuse_mask
from spine_label.reading.provenance import provenance
from spine_label.reading.scan import Scan, chosen_series
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling

# Stations need not be in exactly the same plane.
_BESIDE = np.array([CLICK_MM, 0, 0])
_WIDEST_GAP_MM, _CONFIDENCE_ACROSS_GAP = 50.0, 0.8
_NOT_CARRIED = "The names could not be carried into this station; give a seed in it."


@dataclass(frozen=True)
class _Station:
    """`meets_last` says that its overlap with the station below shows the same anatomy."""

    index: int
    volume: Volume
    frame_of_reference: str
    series: str
    meets_last: bool = True

    def holds(self, point: ArrayLike) -> bool:
        return bool(self.volume.contains(self.volume.from_ras(point), _BESIDE))

    def height(self, share: float) -> float:
        """In the patient, of its top (0), middle (0.5) or bottom (1)."""
        return float(self.volume.to_ras(self.volume.extent * (0.5, share, 0.5))[2])


def label_stations(
    scans: Sequence[Scan | WorkingScan],
    seeds: Seeds | None = None,
    *,
    method: str = "default",
    model: str | Path | Model | None = None,
    lumbar: int = 5,
    thoracic: int = 12,
) -> list[Labeling]:
    """One labeling for each scan, in the order given.

    Stations that share their coordinates and agree where they overlap are labeled as one scan; any other is labeled
    alone. A station that cannot be labeled has no levels, and the reason as its warning.
    """
    if not scans:
        raise ScanError("No station was given.")
    numbering, loaded = Numbering(lumbar, thoracic), model if isinstance(model, Model) else load_model(model)
    stations, done = [], {}
    for index, scan in enumerate(map(WorkingScan.of, scans)):
        image = scan.image
        try:
            refuse_mask(image)
            stations.append(_Station(index, scan.volume, provenance(image).frame_of_reference, chosen_series(image)))
        except ScanError as error:
            done[index] = Labeling({}, {}, [str(error)], numbering)
    points = {
        numbering.name(numbering.level(name)): coordinates(point, f"The seed {name}")
        for name, point in (seeds or {}).items()
    }
    groups = _joined(stations)
    for group, own in zip(groups, _seeds_by_group(groups, points), strict=True):
        try:
            volume = stitched([station.volume for station in group])
            labeler = Labeler(WorkingScan(volume.to_image(), volume), method=method, model=loaded)
            whole = labeler.label(own, lumbar=lumbar, thoracic=thoracic)
            done |= {station.index: _part(whole, station, group, own) for station in group}
        except (ScanError, SeedError) as error:
            reason = _NOT_CARRIED if isinstance(error, SeedError) and len(groups) > 1 and not own else str(error)
            done |= {station.index: Labeling({}, {}, [reason], numbering) for station in group}
    if not any(labeling.discs for labeling in done.values()):
        raise SpineLabelError(next(iter(done.values())).warnings[0])
    return [done[index] for index in range(len(scans))]


def _joined(stations: list[_Station]) -> list[list[_Station]]:
    """Runs of stations that fit together, from the feet up."""
    groups: list[list[_Station]] = []
    for station in sorted(stations, key=lambda each: each.height(0.5)):
        last = groups[-1][-1] if groups else None
        if last and len({last.frame_of_reference, station.frame_of_reference} - {""}) < 2:
            agree = show_the_same(last.volume, station.volume)
            if agree or (agree is None and abs(station.height(1) - last.height(0)) < _WIDEST_GAP_MM):
                groups[-1].append(replace(station, meets_last=bool(agree)))
                continue
        groups.append([station])
    return groups


def _seeds_by_group(groups: list[list[_Station]], seeds: Seeds) -> list[dict[str, ArrayLike]]:
    found: list[dict[str, ArrayLike]] = [{} for _ in groups]
    for name, point in seeds.items() if groups else ():
        holders = [own for own, group in zip(found, groups, strict=True) if any(each.holds(point) for each in group)]
        if not holders:
            raise SeedError(f"The seed {name} lies outside every station; give it as RAS millimetres.")
        if len(holders) > 1:
            raise SeedError(
                f"The seed {name} lies in two stations that do not fit together; give one that lies in only one."
            )
        holders[0][name] = point
    return found


def _part(whole: Labeling, station: _Station, group: list[_Station], seeds: Seeds) -> Labeling:
    """The levels that lie in one station, in doubt if they were counted across a gap."""

    def within(labeling: Labeling) -> Labeling:
        discs = {name: disc for name, disc in labeling.discs.items() if station.holds(disc.center)}
        vertebrae = {name: body for name, body in labeling.vertebrae.items() if station.holds(body.center)}
        alternative = labeling.alternative and within(labeling.alternative)
        return replace(labeling, discs=discs, vertebrae=vertebrae, series=station.series, alternative=alternative)

    part = within(whole)
    if not part.discs:
        return Labeling({}, {}, [_NOT_CARRIED], whole.numbering)
    ends = [whole.numbering.discs[number] for number in (1, len(whole.numbering.discs))]
    starts = list(seeds.values()) or [whole.discs[name].center for name in ends if name in whole.discs]
    stretches = np.cumsum([not each.meets_last for each in group])
    own = stretches[[each.index for each in group].index(station.index)]
    if any(
        each.holds(start) for each, stretch in zip(group, stretches, strict=True) if stretch == own for start in starts
    ):
        return part
    return part.capped(
        _CONFIDENCE_ACROSS_GAP, "The names were carried across a gap between stations; check them or give a seed here."
    )
