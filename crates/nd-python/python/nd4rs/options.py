"""The keyword arguments that several calls share. For each, `None` means its default."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from numpy.typing import DTypeLike

if TYPE_CHECKING:
    from ._model import Progress
    from ._normalizer import Normalizer

Path = str | os.PathLike[str]
Names = str | int | Sequence[str | int]
ClassNames = Sequence[str] | Path
"""A list, a text file with one on each line, or a folder with a folder for each class."""
Separator = Literal[",", ";", "\t", "|", " "]
Task = Literal["classification", "multi-label", "regression"]


class Limits(TypedDict, total=False):
    """How much a file may hold. Raise one only for a file that you trust."""

    max_rank: int | None
    max_header: int | None
    max_nesting: int | None
    max_entries: int | None
    max_decompressed: int | None


class ReadOptions(Limits, total=False):
    """How to read a file whose content does not tell."""

    format: str | None
    """Such as "csv", whatever the file looks like."""
    text_dtype: DTypeLike | None
    """That of text which names none. The default is float64."""
    separator: Separator | None
    decimal_mark: Literal[".", ","] | None
    header: bool | None
    """Whether the first row of a table holds the names of its columns."""
    empty_rows: Literal["skip", "missing"] | None
    """Whether an empty row among a table's values is a gap or a row of NaN."""
    columns: Names | None
    """Takes only these columns of a table, by name or by number."""
    skip_lines: int | None
    raw: DTypeLike | None
    """Reads a file without a header as little-endian numbers of this dtype."""
    shape: Sequence[int] | None
    """That of raw numbers. One size may be -1."""


class SourceOptions(ReadOptions, total=False):
    """Where the labels of examples are, and how pictures and tables become arrays."""

    label: Names | None
    """A table's column of labels, by name or by number."""
    labels_from: Path | None
    """A table or an array with a row for each example, or a folder with a table for each."""
    classes: int | None
    """Makes labels that are numbers one-hot."""
    class_names: ClassNames | None
    size: tuple[int, int] | None
    """The height and the width to which pictures are resized."""
    colors: Literal["bgr", "rgb", "grey"] | None
    sequences: bool | None
    """Whether each table is one sequence, with a row for each step."""
    batch_size: int | None


class WriteOptions(TypedDict, total=False):
    """How to write a file."""

    format: str | None
    """Such as "npy", whatever the extension."""
    codec: str | None
    """For an archive "deflate", and otherwise one of ND4J's codecs, such as "gzip"."""
    order: Literal["C", "F"] | None
    era: Literal["current", "beta3"] | None
    """The releases of ND4J whose headers are written."""
    separator: Separator | None
    columns: Sequence[str] | None
    """The header of a table."""
    metadata: Mapping[str, str] | None
    """Text for a safetensors file to keep."""


class LoadOptions(Limits, total=False):
    """How to load a model."""

    weights: Path | None
    """The weights of a DL4J configuration or a Keras architecture."""
    saved_by: str | None
    """The release that saved it, if the file does not show that: DL4J's "beta7", Keras's "3.16"."""
    network: str | None
    """Which network to take from a Java object that holds several."""
    format: str | None
    device: str | None
    """Such as "cpu", "cuda" or "cuda:1"."""
    precision: Literal["f32", "bf16", "tf32", "f16"] | None


class RunOptions(TypedDict, total=False):
    """How to run a model."""

    normalize: bool | None
    """Whether the inputs are raw, so that the model's normalizer applies. A model that has one
    runs on anything but pictures only once this is said."""
    normalizer: "Normalizer | None"
    """Applies this one instead."""
    fetch: Names | None
    """Gives the results of these layers or tensors instead of the outputs."""
    batch_size: int | None
    class_names: ClassNames | None
    """The classes in the order of the scores, instead of any that the model has."""
    allow_elements: int | None
    """Lets a result have this many elements, where the usual bound refuses it."""


class Tuning(TypedDict, total=False):
    """Which layers of a DL4J model learn, and how fast."""

    freeze: Names | None
    freeze_up_to: Names | None
    """Freezes this layer and all that leads to it."""
    unfreeze: bool | None
    """First lets the layers that are frozen in the model learn again."""
    updater: str | None
    """Such as "adam" or "nesterovs", with DL4J's defaults."""
    learning_rate: float | None


class FitOptions(RunOptions, Tuning, total=False):
    """How to train a model."""

    epochs: int | None
    """The default is 1."""
    new_head: bool | None
    """First gives the model a new last layer for the classes of the examples. Of a trained model
    only that layer learns, unless `freeze`, `freeze_up_to` or `unfreeze` is given."""
    seed: int | None
    """Shuffles by this instead of the model's."""
    standardize: bool | None
    """First fits a normalizer, which the model keeps."""
    patience: int | None
    """Stops once the validation loss has not fallen for so many epochs, and keeps the best."""
    output: Path | None
    """A zip that is saved after each epoch."""
    resume: bool | None
    """If that exists, goes on from it until the epochs are done."""
    overwrite: bool | None
    events: Path | None
    """A folder for TensorBoard's events."""
    on_step: "Callable[[Progress], object] | None"
    on_epoch: "Callable[[Progress], object] | None"
