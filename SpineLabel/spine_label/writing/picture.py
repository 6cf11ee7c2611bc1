"""The check picture: the scan cut along the spine's curve, with outlines on it and names in front."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin
from scipy import ndimage

from spine_label.annotations.annotation import Annotation
from spine_label.appearance.colours import CANAL, COMPARISON, DOUBT, Colour, level_colour
from spine_label.appearance.names import PlacedName, place_names
from spine_label.image.geometry import Array, Point, unit
from spine_label.image.volume import Volume
from spine_label.masks import values
from spine_label.result import Disc, Labeling
from spine_label.writing.atomic import atomic_path
from spine_label.writing.findings import Findings
from spine_label.writing.lettering import spelled, wrapped
from spine_label.writing.spine_plane import SpinePlane, field_of_view
from spine_label.writing.statements import doubts, statements

_STATEMENT = Colour(200, 200, 200)
_MARGIN_MM = 65.0
# The width of the longest name, T12/T13 ?, in heights of its letters.
_NAME_EMS = 5.2
_LINE_EMS = 1.15
_EM_PIXELS = 14
_NARROWEST_CAPTION = 300

_font = cache(ImageFont.load_default)


def check_picture(
    scan: Volume | sitk.Image,
    labeling: Labeling | None,
    truth: Annotation | None = None,
    *,
    masks: Volume | None = None,
    show: str = "both",
    pixels_per_mm: float | None = None,
) -> Image.Image:
    """Head up, front to the left; without a labeling, the middle slice. `show` is as for `place_names`.

    The outlines are those of `masks`, or else of the discs' cylinders. The discs of `truth` are crosses, named on the
    right. By default a neck is drawn larger than a lumbar spine.
    """
    volume = scan if isinstance(scan, Volume) else Volume.from_image(scan)
    labeling, true_discs = labeling or Labeling({}, {}), truth.discs if truth else {}
    curve = [level.center for level in labeling.levels.values()] or list(true_discs.values())
    pixels_per_mm = pixels_per_mm or _EM_PIXELS / _em_mm(labeling)
    em = max(round(_em_mm(labeling) * pixels_per_mm), 10)
    em_mm = em / pixels_per_mm
    names = place_names(labeling, show, _LINE_EMS * em_mm)
    box = _box(field_of_view(volume, curve), [*curve, *true_discs.values()], names.values(), em_mm)
    plane = SpinePlane.cut(volume, curve, box, pixels_per_mm)
    canvas = _Canvas(plane, plane.greys(volume), em, names_on_right=bool(true_discs))
    if masks is None:
        for name, disc in labeling.discs.items():
            canvas.add_cylinder(disc, level_colour(name, disc.doubtful))
    else:
        levels = sorted(labeling.levels.items(), key=lambda item: not isinstance(item[1], Disc))
        colours = {values.label_value(name): level_colour(name, level.doubtful) for name, level in levels}
        colours[values.label_value(values.CANAL)] = CANAL
        canvas.add_outlines(plane.labels(masks), colours)
    for name, center in true_discs.items():
        canvas.add_truth(name, center)
    doubtful = labeling.doubtful
    for name, placed in names.items():
        canvas.add_name(placed, level_colour(name, name in doubtful))
    return canvas.image


def write_picture(found: Findings, path: Path, overwrite: bool) -> None:
    about = PngImagePlugin.PngInfo()
    about.add_text("Description", " ".join(statements(found.labeling)))
    with atomic_path(path, overwrite=overwrite) as partial:
        stated_picture(found).save(partial, "PNG", compress_level=1, pnginfo=about)


def stated_picture(found: Findings) -> Image.Image:
    """The check picture with the result's statements below it."""
    picture = check_picture(found.image, found.labeling, masks=found.labels, show=found.show)
    width, font, line, margin = max(picture.width, _NARROWEST_CAPTION), _font(12), 15, 6
    lines = [
        (each, DOUBT if sentence in doubts(found.labeling) else _STATEMENT)
        for sentence in statements(found.labeling)
        for each in wrapped(spelled(sentence, "ascii"), width - 2 * margin, font.getlength)
    ]
    whole = Image.new("RGB", (width, picture.height + line * len(lines) + 2 * margin))
    whole.paste(picture, ((width - picture.width) // 2, 0))
    draw = ImageDraw.Draw(whole)
    for row, (text, colour) in enumerate(lines):
        draw.text((margin, picture.height + margin + line * row), text, colour, font)
    return whole


def _em_mm(labeling: Labeling) -> float:
    """Letters small enough for the names of discs and vertebrae to stand beside them in turn."""
    steps = np.linalg.norm(np.diff([disc.center for disc in labeling.discs.values()] or [(0, 0, 0)], axis=0), axis=1)
    return float(np.clip(0.27 * np.median(steps), 4.5, 7)) if steps.size else 7.0


def _box(field: Array, centers: list[Point], names: Iterable[PlacedName], em_mm: float) -> Array:
    """The least and greatest (A, S): the scan's whole height, its depth around the spine, and room for the names."""
    box = field.copy()
    if centers:
        depths = np.clip(np.array(centers)[:, 1], *field[:, 0])
        box[:, 0] = np.clip([depths.min() - _MARGIN_MM, depths.max() + _MARGIN_MM], *field[:, 0])
    # A centre far beside the scan must not make the picture huge.
    for anchor in (np.clip(each.anchor[1:], field[0] - _MARGIN_MM, field[1] + _MARGIN_MM) for each in names):
        box[0] = np.minimum(box[0], anchor - (0, 0.7 * em_mm))
        box[1] = np.maximum(box[1], anchor + np.array([_NAME_EMS, 0.7]) * em_mm)
    return box


class _Canvas:
    def __init__(self, plane: SpinePlane, greys: Array, em: int, names_on_right: bool) -> None:
        self._plane, self._em, self._right = plane, em, greys.shape[1]
        self._stroke = max(round(em / _EM_PIXELS), 1)
        self.image = Image.new("RGB", (self._right + round(_NAME_EMS * em) * names_on_right, len(greys)))
        self.image.paste(Image.fromarray(greys))
        self._draw = ImageDraw.Draw(self.image)

    def add_outlines(self, labels: Array, colours: dict[int, Colour]) -> None:
        """Where two masks touch, only the first is outlined: side by side, yellow and blue would look green."""
        boxes, taken = ndimage.find_objects(labels, 255), np.zeros(labels.shape, bool)
        blur = 0.7 * self._plane.pixels_per_mm
        pad = round(3 * blur) + self._stroke
        for value, colour in colours.items():
            if box := boxes[value - 1]:
                rows, columns = (slice(max(each.start - pad, 0), each.stop + pad) for each in box)
                inside = ndimage.gaussian_filter((labels[rows, columns] == value).astype(np.float32), blur) > 0.5
                rim = inside & ~ndimage.binary_erosion(inside, iterations=self._stroke, border_value=1)
                self._draw.bitmap((columns.start, rows.start), Image.fromarray(rim & ~taken[rows, columns]), colour)
                taken[rows, columns] |= ndimage.binary_dilation(inside, iterations=self._stroke + 1)

    def add_cylinder(self, disc: Disc, colour: Colour) -> None:
        radial = unit(np.cross(disc.axis, (1, 0, 0))) * disc.radius
        corners = (disc.top - radial, disc.top + radial, disc.bottom + radial, disc.bottom - radial)
        self._draw.polygon([self._plane.pixel(each) for each in corners], outline=colour, width=self._stroke)

    def add_name(self, placed: PlacedName, colour: Colour) -> None:
        x, y = self._plane.pixel(placed.anchor)
        self._draw.line([(x, y), self._plane.pixel(placed.edge)], colour, self._stroke)
        self._write(placed.text, (x - self._em / 4, y), colour, "rm")

    def add_truth(self, name: str, center: Point) -> None:
        (x, y), size = self._plane.pixel(center), self._em / 2.4
        for slant in (size, -size):
            self._draw.line((x - size, y - slant, x + size, y + slant), COMPARISON, 2 * self._stroke)
        self._write(name, (self._right + size, np.clip(y, size, self.image.height - size)), COMPARISON, "lm")

    def _write(self, text: str, place: tuple[float, float], colour: Colour, anchor: str) -> None:
        """On black, to be read on any grey."""
        font = _font(self._em)
        left, top, right, bottom = self._draw.textbbox(place, text, font, anchor)
        pad = self._stroke
        self._draw.rectangle((left - pad, top - pad, right + pad, bottom + pad - 1), "black")
        self._draw.text(place, text, colour, font, anchor)
