"""A finished release, and its folder: written whole or not at all, and never over other files."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from dipstick.files import MANIFEST, writing
from dipstick.releases.manifest import Details, Manifest, StoredField, escape, parse_manifest
from dipstick.releases.readme import readme

UNFINISHED = ".unfinished"
README = "README.md"

Writer = Callable[[dict[str, Any], Iterable[pd.DataFrame]], None]


def check_vacant(folder: Path) -> None:
    """Refuse a folder that holds files or cannot be written. This writes nothing."""
    if folder.exists() and (
        not folder.is_dir() or any(path.name != UNFINISHED for path in folder.iterdir())
    ):
        raise FileExistsError(
            f"{folder} already exists, and a release is never overwritten or mixed with other "
            "files. Choose a new folder, and remember that a second release spends ε and δ again."
        )
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise _unwritable(folder, f"{nearest} is not a folder that you may write in")


def _unwritable(folder: Path, cause: object) -> OSError:
    return OSError(f"The release cannot be written to {folder}: {cause}. Choose another folder.")


@contextmanager
def _scratch(folder: Path, holder: Path) -> Iterator[Path]:
    """A new folder inside `holder`, under a lock that the system lifts if the process is killed."""
    lock, scratch = filelock.FileLock(holder / "lock", timeout=0), holder / uuid.uuid4().hex
    try:
        holder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise FileExistsError(
            f"Another release is being written to {folder}. Let it finish, or stop it."
        ) from None
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error
    try:
        for leftover in set(holder.iterdir()) - {holder / "lock"}:  # from a run that was killed
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        with writing(folder):
            scratch.mkdir()
        yield scratch
    finally:
        lock.release()
        shutil.rmtree(holder, ignore_errors=True)


def _cells(column: pd.Series, field: StoredField | None) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column.cat.rename_categories(escape))
    if field and field.type == "datetime":
        # Arrow's strftime needs a time-zone database, which Windows may lack.
        text = pa.array(column).cast(pa.timestamp("s"), safe=False).cast(pa.string())
        return pyarrow.compute.replace_substring(text, " ", "T")
    return pa.array(column).cast(pa.date32()) if column.dtype.kind == "M" else pa.array(column)


def _write_csv(table: pd.DataFrame, manifest: Manifest, path: Path) -> None:
    columns = {escape(name): _cells(table[name], manifest.fields.get(name)) for name in table}
    pyarrow.csv.write_csv(pa.table(columns), path)


@contextmanager
def reserved(folder: Path) -> Iterator[Writer]:
    """Claim a folder, so that any trouble with it shows before a budget is spent."""
    check_vacant(folder)
    target = folder.resolve()
    # An empty folder is filled in place: it may be a mount, or a shell's working directory.
    in_place = target.exists()
    holder = target / UNFINISHED if in_place else target.with_name(f".{target.name}{UNFINISHED}")

    def write(package: dict[str, Any], tables: Iterable[pd.DataFrame]) -> None:
        manifest = parse_manifest(package, "The manifest")
        names = [resource["path"] for resource in package["resources"]]
        for name, table in zip(names, tables, strict=True):
            with writing(folder / name):
                _write_csv(table, manifest, scratch / name)
        texts = {
            README: readme(manifest),
            MANIFEST: json.dumps(package, indent=2, ensure_ascii=False) + "\n",
        }
        for name, text in texts.items():
            with writing(folder / name):
                (scratch / name).write_text(text, encoding="utf-8")
        check_vacant(folder)
        if in_place:
            for name in [*names, *texts]:
                (scratch / name).rename(target / name)
        else:
            scratch.rename(target)  # which fails if another release has filled it meanwhile

    with _scratch(folder, holder) as scratch:
        check_vacant(folder)  # the run that held the lock may just have filled it
        yield write


@dataclass(frozen=True, repr=False)
class Release:
    """Synthetic tables, and the content of the datapackage.json that describes them."""

    copies: list[pd.DataFrame]
    manifest: dict[str, Any]
    weighted: pd.DataFrame | None = None
    """Under `tailored`: the schema's columns, dp_weight, and dp_rep1 onwards."""

    def write(self, folder: str | Path) -> None:
        """Write the tables as CSV, datapackage.json and README.md to a new or empty folder."""
        with reserved(Path(folder)) as write:
            write(self.manifest, self.copies + [self.weighted] * (self.weighted is not None))

    def __repr__(self) -> str:
        return f"<Release: {Details(**self.manifest['dipstick']).summary}>"
