import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from spine_label import METHODS, SpineLabelError, label
from spine_label.default.pipeline import DefaultMethod
from spine_label.demo.synthetic import synthetic_spine
from spine_label.image.volume import working_volume
from spine_label.model import SHIPPED_MODEL, load_model, save_model
from spine_label.model import store as model_store

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(SHIPPED_MODEL, tmp_path / "model")


def arrays_of(directory):
    (path,) = directory.glob("*.npz")
    return path


def edit_index(directory, edit):
    index = json.loads((directory / "model.json").read_text())
    edit(index)
    (directory / "model.json").write_text(json.dumps(index))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("version", range(1, model_store.FORMAT_VERSION + 1))
def test_a_model_of_every_released_format_still_labels(version, method):
    image, truth = synthetic_spine(100)
    result = label(image, {"L3/L4": truth.discs["L3/L4"]}, method=method, model=STORED / f"model-format-{version}")
    for name in ("L1/L2", "L2/L3", "L3/L4", "L4/L5"):
        assert result.discs[name].center == pytest.approx(truth.discs[name], abs=2 if method == "default" else 6)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_model_keeps_its_own_parts_takes_the_shipped_network_and_stays_as_it_is(tmp_path, version):
    old, image = shutil.copytree(STORED / f"model-format-{version}", tmp_path / "old"), synthetic_spine(100)[0]
    files, model = {path: path.read_bytes() for path in old.iterdir()}, load_model(old)
    save_model(model, tmp_path / "new")
    assert {path: path.read_bytes() for path in old.iterdir()} == files
    assert model.card == (old / "MODEL_CARD.md").read_text(encoding="utf-8")
    assert asdict(model.settings) == json.loads((old / "model.json").read_text())["model"]["settings"]
    assert np.array_equal(model.network.answer.weights, load_model().network.answer.weights)
    assert label(image, model=tmp_path / "new") == label(image, model=old)
    kept = ("model.finder.detector.", "model.geometry.", "model.local_models.", "model.thesis.")
    with np.load(arrays_of(old)) as before, np.load(arrays_of(tmp_path / "new")) as after:
        saved = {after[name].tobytes() for name in after}
        assert all(before[name].tobytes() in saved for name in before if name.startswith(kept))


def test_the_network_of_a_model_of_format_3_gives_what_it_gave_in_its_own_release():
    image, old = synthetic_spine(100)[0], load_model(STORED / "model-format-3")
    seen = DefaultMethod(working_volume(image), old).search.counted().discs
    assert [*seen.poses.centers[2], seen.odds[2]] == pytest.approx((25.072, 152.876, 91.605, 10.965), abs=0.005)
    assert label(image, model=old).discs["L3/L4"].height == pytest.approx(10.331, abs=0.005)


def test_a_saved_model_labels_exactly_as_before(tmp_path):
    save_model(load_model(), tmp_path / "new")
    image = synthetic_spine()[0]
    assert label(image, model=str(tmp_path / "new")) == label(image)


def test_the_shipped_model_is_small_runs_no_code_and_has_its_credits():
    assert sum(path.stat().st_size for path in SHIPPED_MODEL.iterdir()) < 10e6
    with np.load(arrays_of(SHIPPED_MODEL), allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("fiub")
    assert (SHIPPED_MODEL / "MODEL_CARD.md").read_text(encoding="utf-8") == load_model().card
    assert "CC BY 4.0" in load_model().card


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: (d / "model.json").unlink(), "no model directory"),
        (lambda d: (d / "model.json").write_text('{"format_version": 1, "arr'), "damaged"),
        (lambda d: (d / "model.json").write_text("[]"), "damaged"),
        (lambda d: arrays_of(d).unlink(), "damaged"),
        (lambda d: arrays_of(d).write_bytes(arrays_of(d).read_bytes()[:-9]), "fails its checksum"),
        (lambda d: edit_index(d, lambda index: index["model"].pop("geometry")), "'geometry' is missing"),
        (lambda d: edit_index(d, lambda index: index["model"].pop("network")), "'network' is missing"),
        (lambda d: edit_index(d, lambda index: index["model"].update(lowest="L5")), "damaged"),
        (lambda d: edit_index(d, lambda index: index.update(format_version=99, model=None)), "newer format, 99"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(directory, damage, message):
    damage(directory)
    with pytest.raises(SpineLabelError, match=message):
        load_model(directory)


def test_a_model_is_replaced_only_when_asked_and_other_files_stay(directory):
    (directory / "notes.txt").write_text("mine")
    other = replace(load_model(), thesis=None)
    with pytest.raises(SpineLabelError, match="holds a model already"):
        save_model(other, directory)
    assert load_model(directory).thesis is not None
    save_model(other, directory, overwrite=True)
    assert load_model(directory).thesis is None
    assert {path.suffix for path in directory.iterdir()} == {".json", ".md", ".npz", ".txt"}
    assert arrays_of(directory).name != arrays_of(SHIPPED_MODEL).name


def test_an_interrupted_save_leaves_the_former_model_whole(directory, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(model_store, "write_text", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_model(replace(load_model(), thesis=None), directory, overwrite=True)
    assert load_model(directory).thesis is not None


def test_a_place_that_cannot_take_a_model_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SpineLabelError, match="is no writable folder"):
        model_store.refuse_occupied(tmp_path / "file" / "model", overwrite=True)
