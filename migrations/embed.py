"""Writes the numbered migrations as C: embed.py OUTPUT MIGRATION..."""

import sys
from pathlib import Path


def main(output: str, *migrations: str) -> None:
    lines = ['#include "store/upgrade/migrate.h"', "const char *const migrations[] = {"]
    for number, path in enumerate(map(Path, migrations), start=1):
        if not path.name.startswith(f"{number:04}_"):
            sys.exit(f"{path.name} should be migration number {number}")
        lines.append('"' + "".join(f"\\{byte:03o}" for byte in path.read_bytes()) + '",')
    lines += ["};", f"const int migration_count = {len(migrations)};", ""]
    Path(output).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
