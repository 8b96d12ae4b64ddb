"""MNIST, or any ten classes of images in its idx files."""

import gzip
import hashlib
import os
import zlib
from dataclasses import dataclass
from math import prod
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from moot.errors import InputError
from moot.files import replacing
from moot.pixel.config import ImagesConfig

SIDE, CLASSES = 28, 10
AREA = SIDE * SIDE
# This stands for no pixel, where an image has too few or a game is not over.
NONE = -1
MAX_FILE_BYTES = 2**28
MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist"
# SHA-256 of the unpacked files.
MNIST_FILES = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Images:
    """Labelled images. `values` has a row of 784 pixels for each."""

    values: Bytes
    labels: Ints

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: slice | Ints) -> Images:
        return Images(self.values[chosen], self.labels[chosen])

    def fingerprint(self) -> str:
        return hashlib.sha256(self.values.tobytes() + self.labels.tobytes()).hexdigest()[:32]


class RandomPixels:
    """Draws pixels that may be revealed, evenly and with no repeats."""

    def __init__(self, values: Bytes, black: bool) -> None:
        allowed = (values > 0) | black
        self._counts = allowed.sum(axis=1)
        self._allowed_first = np.argsort(~allowed, axis=1, kind="stable").astype(np.int16)

    def draw(self, images: Ints, pixels: int, rng: np.random.Generator) -> Ints:
        left = self._counts[images, None] - np.arange(pixels)
        ranks = (rng.random(left.shape) * left.clip(0)).astype(np.int64)
        for turn in reversed(range(pixels - 1)):  # from a rank among those left, to one among all
            ranks[:, turn + 1 :] += ranks[:, turn + 1 :] >= ranks[:, turn, None]
        drawn = self._allowed_first[images[:, None], ranks]
        return np.where(left > 0, drawn, NONE).astype(np.int64)


def cache_folder() -> Path:
    return Path(os.environ.get("MOOT_CACHE") or user_cache_path("moot"))


def load_images(folder: Path | None) -> tuple[Images, Images]:
    """Returns the training and the test images. With no `folder`, MNIST is downloaded once."""
    folder = folder.expanduser() if folder else _downloaded()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds the four idx files.")
    return _split(folder, "train"), _split(folder, "t10k")


def split_images(config: ImagesConfig) -> tuple[Images, Images]:
    """Returns images to train and to test on. `held_out` tests on a twelfth of the former."""
    training, test = load_images(config.data)
    cut = len(training) - max(1, len(training) // 12)
    return (training[:cut], training[cut:]) if config.held_out else (training, test)


def _split(folder: Path, name: str) -> Images:
    values = _read_idx(folder, f"{name}-images-idx3-ubyte", (SIDE, SIDE))
    labels = _read_idx(folder, f"{name}-labels-idx1-ubyte", ())
    if len(values) != len(labels) or not len(labels):
        raise InputError(f"{folder} has {len(values)} {name} images and {len(labels)} labels.")
    if labels.max() >= CLASSES:
        raise InputError(f"{folder} has the label {labels.max()}. Classes must run from 0 to 9.")
    return Images(values.reshape(-1, AREA), labels.astype(np.int64))


def _read_idx(folder: Path, name: str, shape: tuple[int, ...]) -> Bytes:
    # Some copies have a full stop before "idx".
    files = {path.name.lower().replace(".idx", "-idx"): path for path in folder.iterdir()}
    if not (path := files.get(f"{name}.gz") or files.get(name)):
        raise InputError(f"{folder} has no {name} or {name}.gz.")
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 256 MiB.")
    header = 8 + 4 * len(shape)
    count = max(0, len(data) - header) // prod(shape)
    expected = np.array([0x801 + len(shape), count, *shape], ">u4").tobytes()
    if data[:header] != expected or len(data) != header + count * prod(shape):
        kind = "28 by 28 images" if shape else "labels"
        raise InputError(f"{path} is not a whole idx file of {kind}. Download it again.")
    return np.frombuffer(data, np.uint8, offset=header).reshape(count, *shape).copy()


def _downloaded() -> Path:
    folder, source = cache_folder() / "mnist", os.environ.get("MOOT_MNIST_URL", MNIST_URL)
    for name, checksum in MNIST_FILES.items():
        if (folder / name).exists():
            continue
        url, remedy = f"{source}/{name}.gz", "Put the four idx files in a folder, and give `data`."
        try:
            with urlopen(url, timeout=60) as reply, gzip.open(reply) as stream:
                data = stream.read(MAX_FILE_BYTES)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise InputError(f"Cannot download {url} ({error}). {remedy}") from None
        if hashlib.sha256(data).hexdigest() != checksum:
            raise InputError(f"{url} fails its checksum. {remedy}")
        with replacing(folder / name) as draft:
            draft.write_bytes(data)
    return folder
