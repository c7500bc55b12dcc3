"""Where `dipstick pool` finds its copies: files, a long file, or a release's folder."""

import glob
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dipstick.pooling.copies import check_count, split
from dipstick.pooling.inspection import COPY_COLUMNS
from dipstick.tables.read import Dialect, read_table

if TYPE_CHECKING:
    from dipstick.releases.manifest import Manifest

LARGE_BYTES = 200 * 10**6
# As dipstick, broom and mice in R, and Stata's parmest head their columns.
ESTIMATE_COLUMNS = {
    "copy": COPY_COLUMNS,
    "term": ("term", "parm"),
    "estimate": ("estimate",),
    "std_error": ("std_error", "std.error", "stderr", "se"),
    "variance": ("variance",),
}


class Files(Mapping[str, pd.DataFrame]):
    """Copies that are read when they are asked for and never kept, so memory holds only one."""

    def __init__(self, paths: Sequence[Path], read: Callable[[Path], pd.DataFrame]) -> None:
        self._paths, self._read = {str(path): path for path in paths}, read

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._read(self._paths[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class Source:
    def __init__(self, paths: Sequence[Path], copy_column: str | None, dialect: Dialect) -> None:
        self.manifest: Manifest | None = None
        self._copy_column, self._dialect = copy_column, dialect
        if len(paths) == 1 and paths[0].is_dir():
            self.manifest = _manifest(paths[0])
            self.paths, self._dialect = self.manifest.paths, replace(dialect, decimal=".")
        else:
            self.paths = [match for path in paths for match in _expand(path)]
        check_count(len(self.paths))
        seen: set[Path] = set()
        for path in self.paths:
            if path.resolve() in seen:
                raise ValueError(f"{path} is given twice, so two copies would be identical.")
            seen.add(path.resolve())
        if copy_column is not None and len(self.paths) > 1:
            raise ValueError("--copy-column splits one long file, but there are several files.")
        if (size := sum(path.stat().st_size for path in self.paths)) > LARGE_BYTES:
            print(f"Reading {size / 1e6:,.0f} MB", file=sys.stderr)

    def copies(self, columns: Sequence[str], codes: Sequence[str]) -> Mapping[str, pd.DataFrame]:
        """These columns of each copy, of which `codes` are factors whatever they hold."""
        if self._copy_column is None:
            return Files(self.paths, lambda path: self._read(path, columns, codes))
        stacked = self._read(self.paths[0], [self._copy_column, *columns], codes)
        return split(stacked, self._copy_column)

    def estimates(self) -> Mapping[str, pd.DataFrame]:
        """Each copy's table of estimates: a file each, or one file with a copy column."""
        if len(self.paths) > 1:
            return Files(self.paths, self._read_estimates)
        table = self._read_estimates(self.paths[0])
        return split(table, "copy") if "copy" in table else {str(self.paths[0]): table}

    def _read(self, path: Path, columns: Sequence[str], codes: Sequence[str]) -> pd.DataFrame:
        declared = self.manifest.levels if self.manifest else {}
        frame = read_table(path, columns, text=declared, codes=codes, dialect=self._dialect)
        for name in declared.keys() & set(columns):
            order = dict.fromkeys([*declared[name], *frame[name].dropna().unique()])
            frame[name] = pd.Categorical(frame[name], list(order))
        return frame

    def _read_estimates(self, path: Path) -> pd.DataFrame:
        table = read_table(path, text=ESTIMATE_COLUMNS["term"], dialect=self._dialect)
        present = {name.lower(): name for name in table.columns}
        roles = ESTIMATE_COLUMNS | ({"copy": (self._copy_column,)} if self._copy_column else {})
        found = {
            role: table[present[name.lower()]]
            for role, names in roles.items()
            for name in reversed(names)
            if name.lower() in present
        }
        if self._copy_column and "copy" not in found:
            raise ValueError(f"{path} has no column {self._copy_column!r}.")
        if not ({"term", "estimate"} <= found.keys() and {"std_error", "variance"} & found.keys()):
            raise ValueError(
                f"{path} needs the columns term, estimate, and std_error or variance. "
                f"It has {', '.join(map(repr, table.columns[:20]))}."
            )
        return pd.DataFrame(found)


def _expand(path: Path) -> list[Path]:
    """Windows' shells leave copy_*.csv for the program to expand."""
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not matches:
        raise ValueError(f"There is no file {path}.")
    return matches


def _manifest(folder: Path) -> "Manifest":
    from dipstick.releases.manifest import FILE_NAME, read_manifest

    if not (folder / FILE_NAME).exists():
        raise ValueError(f"{folder} has no {FILE_NAME}. Name its copies: {folder / '*.csv'}")
    return read_manifest(folder)
