"""What each of the user's corrections means for the numbering."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from math import dist, inf
from typing import TYPE_CHECKING

from spine_label.anatomy import STANDARD, Level, Numbering, is_disc, level_name, region
from spine_label.constraints import coordinates
from spine_label.correcting.doubting import trust_in
from spine_label.correcting.levels import name_near, reach_at, usual_step
from spine_label.correcting.outcome import Instructions, Outcome, Pin
from spine_label.errors import LevelError, SeedError
from spine_label.image.geometry import Point, as_point
from spine_label.result import Labeling

if TYPE_CHECKING:
    from spine_label.labeler import Labeler

# Points in files and scenes are rounded.
_UNMOVED_MM = 0.01


class Correction:
    """Edits to an outcome, each by the name that the level has in that outcome.

    The name that the user gave last stands, and the others are counted from it; without one, from the sacrum or C2.
    """

    def __init__(self, outcome: Outcome) -> None:
        self._before, self._said = outcome.labeling, outcome.instructions
        level = self._said.numbering.level
        self._pins = {name: Pin(level(name), found.center) for name, found in self._before.levels.items()}
        for pin in self._said.pins:
            self._set(self._said.name(pin.level) or str(pin.position), pin)

    def shift(self, levels: int) -> None:
        """With 1, L4 becomes L3."""
        self._renumber(levels, lambda _: True)
        self._ensure_a_name()

    def count(self, numbering: Numbering) -> None:
        """The sacrum stays where it is. So does C2: the neck keeps its names, as does a scan with no lumbar level."""
        former = self._said.numbering
        change = len(numbering.vertebrae) - len(former.vertebrae)
        shows_lumbar = any(region(name) == "lumbar" for name in self._before.levels)
        self._renumber(change, lambda level: not shows_lumbar or level.number > former.lumbar + former.thoracic)
        self._said = replace(self._said, numbering=numbering)

    def rename(self, name: str, new_name: str) -> None:
        name, level = self._key(name), self._said.numbering.level(new_name)
        if level.is_disc != self._pins[name].level.is_disc:
            raise LevelError(f"{name} cannot be named {new_name}: a disc is named like L4/L5, and a vertebra like L4.")
        self._renumber(level.number - self._pins[name].level.number, lambda _: True)
        self._set(name, replace(self._pins[name], named=True))

    def move(self, name: str, position: Point) -> None:
        """A point dropped on another level gives that level its name."""
        name, position = self._key(name), _point(position, name)
        level = self._pins[name].level
        if (other := self._at(position, level.is_disc)) not in (None, name):
            self.rename(other, self._said.numbering.name(level))
            if not self._pins[name].exact:
                self._pins[name] = replace(self._pins[name], named=False)
            name = other
        self._said = self._said.restoring(position, reach_at(self._before, position))
        self._pins[name] = replace(self._pins[name], position=position, exact=True)

    def add(self, position: Point, *, is_disc: bool = True, name: str | None = None) -> None:
        position = _point(position, name or "to add")
        if not (key := self._at(position, is_disc)):
            number = self._make_room(position) if is_disc else self._vertebra_number(position)
            self._pins[key := str(position)] = Pin(Level(number, is_disc), position)
        self.move(key, position)
        if name:
            self.rename(key, name)

    def delete(self, name: str) -> None:
        name = self._key(name)
        anchor, gone = self._anchor(), self._pins.pop(name)
        place = self._before.levels[name].center if name in self._before.levels else gone.position
        if gone.level.is_disc:
            self._said = replace(self._said, deleted_discs=(*self._said.deleted_discs, place))
            self._change_count(-1, gone.level.height, anchor)
        else:
            self._said = replace(self._said, deleted_vertebrae=(*self._said.deleted_vertebrae, place))
        if gone.named:
            self._ensure_a_name()

    def take_points(self, points: Iterable[tuple[str, Point]], *, discs: bool) -> bool:
        """Make the edits that turned the outcome's discs, or its vertebrae, into these labels and positions.

        Returns whether there were any.
        """
        drawn = {name: level.center for name, level in self._before.levels.items() if is_disc(name) == discs}
        changed = []
        for label, position in points:
            if label in drawn and dist(drawn[label], position) < _UNMOVED_MM:
                del drawn[label]
            else:
                changed.append((label, position))
        edited, moved = bool(changed or drawn), []
        for label, position in changed:
            if name := next((name for name, at in drawn.items() if dist(at, position) < _UNMOVED_MM), None):
                self.rename(name, label)
                del drawn[name]
            else:
                moved.append((label, position))
        for label, position in moved:
            if drawn.pop(label, None):
                self.move(label, position)
            else:
                self.add(position, is_disc=discs, name=level_name(label))
        for name in drawn:
            self.delete(name)
        return edited

    def follow(self, labeler: Labeler) -> Outcome:
        """Label the scan with the edits. A confirmation lasts while every disc keeps its name."""
        pins = tuple(pin for pin in self._pins.values() if pin.exact or pin.named or pin.inherited)
        outcome, before = replace(self._said, pins=pins).follow(labeler), self._before
        names = [name_near(before, disc.center, is_disc=True) for disc in outcome.labeling.discs.values()]
        is_unchanged = names == list(before.discs) == list(outcome.labeling.discs)
        return outcome.confirm(before.confirmed_by) if before.confirmed and is_unchanged else outcome

    def _key(self, name: str) -> str:
        if (key := level_name(name) or name) not in self._pins:
            raise LevelError(f"The result has no level {name}.")
        return key

    def _set(self, key: str, pin: Pin) -> None:
        self._pins.pop(key, None)
        self._pins[key] = pin

    def _at(self, position: Point, is_disc: bool) -> str | None:
        alike = ((dist(at.position, position), key) for key, at in self._pins.items() if at.level.is_disc == is_disc)
        distance, key = min(alike, default=(inf, None))
        return key if distance <= reach_at(self._before, position) else None

    def _discs(self) -> dict[str, Pin]:
        """From the lowest up."""
        discs = [(key, pin) for key, pin in self._pins.items() if pin.level.is_disc and self._said.name(pin.level)]
        return dict(sorted(discs, key=lambda item: item[1].level))

    def _anchor(self) -> Pin | None:
        return next((pin for pin in reversed(self._pins.values()) if pin.named and self._said.name(pin.level)), None)

    def _ensure_a_name(self) -> None:
        if not self._anchor():
            if not (discs := list(self._discs())):
                raise LevelError("That would leave no disc.")
            middle = discs[len(discs) // 2]
            self._set(middle, replace(self._pins[middle], named=True))

    def _renumber(self, change: int, applies: Callable[[Level], bool]) -> None:
        for key, pin in self._pins.items():
            if applies(pin.level):
                self._pins[key] = replace(pin, level=Level(pin.level.number + change, pin.level.is_disc))

    def _change_count(self, change: int, height: float, anchor: Pin | None) -> None:
        """There is one disc more, or less, at this height."""
        # A neck is counted from C2.
        from_c2 = "C2/C3" in self._before.discs and self._before.numbering.discs[1] not in self._before.discs
        if anchor.level.height > height if anchor else from_c2:
            self._renumber(-change, lambda level: level.height < height)
        else:
            self._renumber(change, lambda level: level.height > height)

    def _make_room(self, position: Point) -> int:
        """The number of a new disc."""
        discs = self._discs()
        below = [key for key, disc in discs.items() if disc.position[2] < position[2]]
        if 0 < len(below) < len(discs):
            self._change_count(1, discs[below[-1]].level.number + 0.25, self._anchor())
            return self._pins[below[-1]].level.number + 1
        end, *others = reversed(discs.values()) if below else discs.values()
        step = dist(end.position, others[0].position) if others else usual_step(self._said.numbering.name(end.level))
        levels = max(round(dist(end.position, position) / step), 1)
        number = end.level.number + (levels if below else -levels)
        # Below the lumbosacral disc, the new one takes that name.
        self._renumber(max(1 - number, 0), lambda _: True)
        return max(number, 1)

    def _vertebra_number(self, position: Point) -> int:
        discs = list(self._discs().values())
        return discs[0].level.number - 1 + sum(disc.position[2] < position[2] for disc in discs)


def label_afresh(
    labeler: Labeler,
    seeds: Mapping[str, Point] | None = None,
    numbering: Numbering = STANDARD,
    before: Outcome | None = None,
    *,
    descriptions: Mapping[str, str] | None = None,
) -> Outcome:
    """New seeds overrule the names given so far, and a run without any drops them all.

    Points that a person placed or deleted stay so. `descriptions` are those of seeds from a markups file, by name: a
    point that a model labelled is no person's word, and keeps its doubt.
    """
    said = replace(before.instructions, numbering=numbering) if before else Instructions(numbering)
    new: dict[Level, Pin] = {}
    for name, given in (seeds or {}).items():
        level, position, trust = (
            numbering.level(name),
            _point(given, name),
            trust_in((descriptions or {}).get(name, "")),
        )
        if level in new:
            raise SeedError(f"Two seeds are named {numbering.name(level)}.")
        new[level] = Pin(level, position, named=trust == 1, inherited=None if trust == 1 else trust)
        said = said.restoring(position, reach_at(before.labeling, position)) if before else said
    fresh = replace(said, pins=tuple(new.values())).follow(labeler)
    if not before:
        return fresh
    said, kept = before.instructions, {}
    found, change = fresh.labeling, _renumbering(before.labeling, fresh)
    for pin in said.pins:
        now = name_near(found, pin.position, pin.level.is_disc)
        if seeds and pin.named and now and now == said.name(pin.level):
            kept[found.numbering.level(now)] = replace(pin, level=found.numbering.level(now))
        elif pin.exact:
            level = Level(pin.level.number + change, pin.level.is_disc)
            kept[level] = Pin(level, pin.position, exact=True)
    for seed in fresh.instructions.pins:
        former = kept.pop(seed.level, seed)
        place = former if former.exact else seed
        kept[seed.level] = replace(place, named=seed.named or former.named, inherited=seed.inherited)
    pins = tuple(kept.values())
    return fresh if pins == fresh.instructions.pins else replace(fresh.instructions, pins=pins).follow(labeler)


def _renumbering(before: Labeling, after: Outcome) -> int:
    """By how many levels the disc that is nearest to the new seed, or else the lowest, was renamed."""
    now = after.labeling
    changes = {
        disc.center: now.numbering.level(new_name).number - before.numbering.level(name).number
        for name, disc in reversed(before.discs.items())
        if (new_name := name_near(now, disc.center, is_disc=True))
    }
    seeds = [pin.position for pin in after.instructions.pins]
    return changes[min(changes, key=lambda center: sum(dist(center, seed) for seed in seeds))] if changes else 0


def _point(position: Point, name: str) -> Point:
    return as_point(coordinates(position, f"The point {name}"))
