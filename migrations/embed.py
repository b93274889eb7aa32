"""Writes the numbered migrations as C: embed.py HEADER NAME OUTPUT MIGRATION..."""

import sys
from pathlib import Path


def main(header: str, name: str, output: str, *migrations: str) -> None:
    lines = [f'#include "{header}"', f"const char *const {name}s[] = {{"]
    for number, path in enumerate(map(Path, migrations), start=1):
        if not path.name.startswith(f"{number:04}_"):
            sys.exit(f"{path.name} should be migration number {number}")
        lines.append('"' + "".join(f"\\{byte:03o}" for byte in path.read_bytes()) + '",')
    lines += ["};", f"const int {name}_count = {len(migrations)};", ""]
    Path(output).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
