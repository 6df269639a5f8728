"""The tables that llvm-tblgen makes from a back end's .td files, and which of them have changed.

A run takes 10 s or more for AMDGPU, so the unpatched tables are not made again to compare with:
their hashes are in tables.txt. A table that it lacks counts as changed, which only costs time.
After a new pin of LLVM, write that file again from the unpatched source:

    python3 tables.py LLVM_SOURCE PINNED_LLVM Target/AMDGPU > tables.txt

Most tables are the same with our patches too, and unchanged.txt lists those. Its lines count only for
the very .td files that they were made from. After a change to those, this spares later builds 90 s:

    python3 tables.py --unchanged PATCHED_SOURCE PINNED_LLVM Target/AMDGPU > unchanged.txt
"""

import argparse
import hashlib
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

STATEMENT = re.compile(r"set\(LLVM_TARGET_DEFINITIONS\s+(\S+)\)|tablegen\(LLVM\s+(\S+)([^)]*)\)")
# Comments name anonymous records by number, and one pattern more or less moves all later ones.
COMMENT = re.compile(rb'//[^"\n]*$', re.MULTILINE)
UNPATCHED = Path(__file__).with_name("tables.txt")
UNCHANGED = Path(__file__).with_name("unchanged.txt")


@dataclass(frozen=True)
class Table:
    """One output of llvm-tblgen. `path` is from llvm/lib, as if it lay among the sources."""

    path: PurePosixPath
    definitions: str
    options: tuple[str, ...]

    def command(self, source: Path, pinned: Path) -> list[str]:
        """The command that prints it."""
        folder = source / "llvm/lib" / self.path.parent
        includes = [f"-I{path}" for path in (folder, folder.parent, source / "llvm/include")]
        return [str(pinned / "bin/llvm-tblgen"), *self.options, *includes, str(folder / self.definitions)]


def tables_in(lib: Path, folder: PurePosixPath) -> list[Table]:
    """The tables that the CMakeLists.txt of `folder` makes."""
    tables = []
    definitions = ""
    for chosen, name, written in STATEMENT.findall((lib / folder / "CMakeLists.txt").read_text()):
        definitions = chosen or definitions
        if name:
            options = shlex.split(written)
            # As in a release build of LLVM.
            if "-gen-dag-isel" in options:
                options.append("-omit-comments")
            tables.append(Table(folder / name, definitions, tuple(options)))
    return tables


def all_tables(lib: Path) -> list[Table]:
    folders = sorted(PurePosixPath(path.parent.relative_to(lib)) for path in lib.rglob("CMakeLists.txt"))
    return [table for folder in folders for table in tables_in(lib, folder)]


def version_of(pinned: Path) -> str:
    return subprocess.check_output([pinned / "bin/llvm-config", "--version"], text=True).strip()


def fingerprint(version: str, table: Table, text: bytes) -> str:
    """The line of tables.txt that stands for `table` when it holds `text`."""
    return f"{hashlib.sha256(COMMENT.sub(b'', text)).hexdigest()} {version} {table.path}"


def is_unpatched(version: str, table: Table, text: bytes) -> bool:
    return fingerprint(version, table, text) in UNPATCHED.read_text().splitlines()


def inputs_of(version: str, lib: Path, table: Table) -> str:
    """The line of unchanged.txt that stands for `table` when it is made from the files in `lib`."""
    files = sorted((lib / table.path.parent).rglob("*.td"))
    hashes = [(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in files]
    return fingerprint(version, table, repr(hashes).encode())


def known_unchanged(version: str, lib: Path, tables: set[Table]) -> set[Table]:
    lines = UNCHANGED.read_text().splitlines()
    return {table for table in tables if inputs_of(version, lib, table) in lines}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--unchanged", action="store_true")
    parser.add_argument("source", type=Path)
    parser.add_argument("pinned", type=Path)
    parser.add_argument("folders", type=PurePosixPath, nargs="+")
    arguments = parser.parse_args()

    lib = arguments.source / "llvm/lib"
    version = version_of(arguments.pinned)
    for folder in arguments.folders:
        for table in tables_in(lib, folder):
            text = subprocess.check_output(table.command(arguments.source, arguments.pinned))
            if not arguments.unchanged:
                print(fingerprint(version, table, text))
            elif is_unpatched(version, table, text):
                print(inputs_of(version, lib, table))


if __name__ == "__main__":
    main()
