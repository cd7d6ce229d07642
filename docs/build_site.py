"""Builds the documentation site into `target/site`.

Zensical reads a single directory, but the README and a few other pages are in the repository root.
This script copies all pages into the `docs_dir` of `zensical.toml`, and then runs Zensical.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: Maps each file in the repository root to its name on the site.
ROOT_FILES = {"README.md": "index.md"} | {
    name: name for name in ("CHANGELOG.md", "CITATION.cff", "CONTRIBUTING.md", "LICENSE")
}


def copy_pages(output_directory: Path) -> None:
    """Copy all pages into `output_directory`, and rewrite links between the root and `docs/`."""
    shutil.rmtree(output_directory, ignore_errors=True)
    shutil.copytree(ROOT / "docs", output_directory, ignore=shutil.ignore_patterns("*.py", "_*"))
    for page in output_directory.glob("*.md"):
        page.write_bytes(page.read_bytes().replace(b"](../", b"]("))
    for name, site_name in ROOT_FILES.items():
        content = (ROOT / name).read_bytes().replace(b"](docs/", b"](")
        (output_directory / site_name).write_bytes(content)


def main() -> int:
    config = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))
    copy_pages(ROOT / config["project"]["docs_dir"])
    command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    return subprocess.run(command, cwd=ROOT, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
