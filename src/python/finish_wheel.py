"""Copies a repaired wheel into a folder, adding its programs' entry points and libraries' notices.

The entry points are not in pyproject.toml, because an install from source has no programs.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel

ENTRY_POINTS = """[console_scripts]
simhealth = simhealth_programs:simhealth
simhealthd = simhealth_programs:simhealthd
"""


def package_of(library: Path) -> str:
    """The Debian package of a library, into whose name auditwheel has put a hash."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True).split(":")[0]


def add_notices(libraries: Path, notices: Path) -> None:
    notices.mkdir(exist_ok=True)
    for package in {package_of(library) for library in libraries.iterdir()}:
        notice = Path("/usr/share/doc", package, "copyright")
        shutil.copy(notice, notices / f"{package}.copyright")
        # Debian's notices leave out the text of the common licences.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(errors="replace")):
            if (text := Path("/usr/share/common-licenses", name)).exists():
                shutil.copy(text, notices)


wheel = Path(sys.argv[1])
result = Path(sys.argv[2]).resolve() / wheel.name
with InWheel(wheel, result) as folder:
    (metadata,) = Path(folder).glob("*.dist-info")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    add_notices(Path(folder, "simhealth.libs"), metadata / "licenses")
print(result)
