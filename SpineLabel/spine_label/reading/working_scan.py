"""A scan that has been read, for labeling and masks to share the work of resampling it."""

import SimpleITK as sitk

from spine_label.image.volume import Volume, working_volume
from spine_label.reading.scan import Scan, read_scan


class WorkingScan:
    """`volume` is the image's working volume, which is made when it is first needed unless it is given."""

    def __init__(self, image: sitk.Image, volume: Volume | None = None) -> None:
        self.image, self._volume = image, volume

    @staticmethod
    def of(scan: "Scan | WorkingScan", *, series: str | None = None, frame: int | None = None) -> "WorkingScan":
        return scan if isinstance(scan, WorkingScan) else WorkingScan(read_scan(scan, series=series, frame=frame))

    @property
    def volume(self) -> Volume:
        self._volume = self._volume or working_volume(self.image)
        return self._volume
