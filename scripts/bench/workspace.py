"""Where the programs, the kept data and the scratch files are."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from processes import note

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
TOOLS = Path(os.environ.get("BERGFS_TOOLS", "/opt/bergfs-test"))

RECIPE = 1  # raise it when a generator changes, so that kept data is made again


@dataclass(frozen=True)
class Workspace:
    root: Path
    scratch: Path
    scale: float
    runs: int
    with_peers: bool

    @property
    def bergfs(self) -> Path:
        return self.scratch / "bergfs"

    @property
    def data(self) -> Path:
        return self.root / f"scale-{self.scale:g}"

    def tool(self, name: str) -> Path:
        return self.root / "bin" / name

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """Return a directory of data, which make fills unless an earlier run has."""
        directory, stamp = self.data / name, self.data / f"{name}.made"
        recipe = f"{RECIPE} {directory}\n"  # tables record where they are
        if not (directory.exists() and stamp.exists() and stamp.read_text() == recipe):
            note(f"making {directory}")
            stamp.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            make(directory)
            stamp.write_text(recipe)
        return directory
