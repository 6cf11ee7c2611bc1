import pytest

from spine_label import label, label_stations
from spine_label.demo.synthetic import synthetic_scan


def test_a_station_is_seen_as_the_same_scan_alone_would_be():
    """A stitched volume has left Hounsfield units behind, and must not be windowed again as an MRI."""
    image = synthetic_scan("lumbar", "CT")[0]
    alone, (station,) = label(image), label_stations([image])
    assert station.discs.keys() == alone.discs.keys()
    for name, disc in alone.discs.items():
        assert station.discs[name].center == pytest.approx(disc.center, abs=0.01)
