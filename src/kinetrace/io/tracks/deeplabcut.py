"""DeepLabCut's predictions, which are pandas tables with a row for each frame, as CSV or HDF5."""

import io
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.tracks.boxes import Boxes, check_amount

MIN_LIKELIHOOD = 0.6  # DeepLabCut's own default
LANDMARKS = "single"  # the individual that holds the points which belong to no animal
PLAIN_CLASSES = {("pandas.core.indexes.frozen", "FrozenList"), ("copy_reg", "_reconstructor"), ("__builtin__", "list")}


class _PlainValues(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in PLAIN_CLASSES:
            raise PermissionError(name)
        return lambda *_: []


def _links(node: Any) -> list[Any]:
    return [node.get(name, getlink=True) for name in node] if hasattr(node, "keys") else []


def _check_runs_no_code(path: Path) -> None:
    """PyTables unpickles a file's attributes and objects, and a pickle can call anything."""
    import h5py

    def check(_: str, node: Any) -> None:
        if "PSEUDOATOM" in node.attrs or not all(isinstance(link, h5py.HardLink) for link in _links(node)):
            raise PermissionError("objects")
        for name in node.attrs:
            if node.attrs.get_id(name).get_type().get_class() == h5py.h5t.STRING:
                value = node.attrs[name]
                if isinstance(value, bytes | str) and (
                    data := value.encode() if isinstance(value, str) else value
                ).endswith(b"."):
                    _PlainValues(io.BytesIO(data), encoding="latin1").load()

    with h5py.File(path) as file:
        try:
            check("", file)
            file.visititems(check)
        except (PermissionError, pickle.UnpicklingError, EOFError):
            raise DataError(f"{path}: it holds Python objects, which could run code. Give its .csv instead.") from None


def deeplabcut_boxes(path: Path, lines: list[str]) -> list[Boxes]:
    """`lines` are the first of a CSV file, and none for HDF5."""
    import pandas as pd

    if lines:
        levels, separator = 4 if lines[1].startswith("individuals") else 3, lines[0][len("scorer")]
        table: Any = pd.read_csv(
            path,
            header=list(range(levels)),
            index_col=0,
            sep=separator,
            decimal=".,"[separator == ";" and "," in lines[-1]],
        )
    else:
        _check_runs_no_code(path)
        with warnings.catch_warnings(action="ignore"):  # PyTables warns of the pickles, which have been checked.
            table = pd.read_hdf(path)
    if pictures := not pd.api.types.is_integer_dtype(table.index):  # Other tools name the frames as pictures.
        table.index = table.index.str.extract(r"(\d+)\.\w+$", expand=False).astype(int)
    if table.index.min() < 0 or table.index.has_duplicates or (pictures and np.median(np.diff(table.index)) > 1):
        raise DataError(f"{path}: its rows are a few labelled pictures. Give the output of analyze_videos.")
    several = table.columns.nlevels == 4
    owners = table.columns.get_level_values(1) if several else np.array(["1"] * table.shape[1])
    names, coordinate = (
        [name for name in dict.fromkeys(owners) if name != LANDMARKS],
        table.columns.get_level_values(-1),
    )
    check_amount(path, int(table.index.max()) + 1, len(names))
    points = np.full((table.index.max() + 1, len(names), ((coordinate == "x") & (owners == names[0])).sum(), 2), np.nan)
    for number, name in enumerate(names):
        x, y, sure = (
            table.loc[:, (owners == name) & (coordinate == each)].to_numpy(float) for each in ("x", "y", "likelihood")
        )
        unsure = sure < MIN_LIKELIHOOD if sure.size else np.zeros(x.shape, bool)
        points[table.index, number] = np.where(unsure[..., None], np.nan, np.stack([x, y], axis=2))
    return [Boxes.around(list(map(str, names)), points, complete=not pictures)]
