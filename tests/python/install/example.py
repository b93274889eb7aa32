"""Follows the given pages of the manual, with only an interpreter's environment on the path."""

import sys
import tempfile
from pathlib import Path

from manual.follow import follow

python, *pages = sys.argv[1:]
for page in pages:
    with tempfile.TemporaryDirectory() as folder:
        runs = follow(f"docs/{page}", Path(folder), {"PATH": str(Path(python).parent)})
        assert runs and all(run["frames"] and run["state"] == "closed" for run in runs), runs
