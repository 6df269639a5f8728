"""Gives the pinned LLVM the changes of its patches, by compiling only what they reach.

    python3 main.py SOURCE PINNED_LLVM BUILD

New objects replace their namesakes in copies of the pinned static libraries, from which libLLVM or
libclang-cpp is linked again. Clang, LLD and every tool load those, and comgr links the static ones.
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path, PurePosixPath

from projects import Project, clang, llvm, llvm_config
from sources import Includes, NotRebuilt, archive_of
from tables import Table, all_tables, is_unpatched, known_unchanged, version_of

CLANG_HEADERS = PurePosixPath("clang/lib/Headers")
# The files beside this header that include it get precompiled.h.
SUBTARGET = PurePosixPath("Target/AMDGPU/GCNSubtarget.h")
PRECOMPILED = "precompiled.pch"
REBUILT = "rebuilt"
COMPILE_FLAGS = [
    "-O2", "-DNDEBUG", "-fPIC", "-fno-semantic-interposition", "-fvisibility-inlines-hidden",
    "-ffunction-sections", "-fdata-sections",
    # The pinned objects are GCC's, which mangles some templates as Clang did until version 17.
    "-fclang-abi-compat=17",
]  # fmt: skip
LINK_FLAGS = [
    "-shared", "-Wl,-z,defs,-z,nodelete,-Bsymbolic-functions,--disable-new-dtags",
    # LLVM does not count on functions having different addresses, since MSVC folds them too.
    "-Wl,--gc-sections,--icf=all,-O2,--strip-all",
]  # fmt: skip


class Rebuild:
    def __init__(self, project: Project, source: Path, pinned: Path, build: Path) -> None:
        self.project = project
        self.source = source
        self.lib = source / project.lib
        self.pinned = pinned
        self.build = build
        self.generated = build / "tables"
        self.rebuilt = build / REBUILT
        self.version = version_of(pinned)
        self.tables = all_tables(self.lib)
        self.includes = Includes(self.lib, {table.path for table in self.tables})
        self.flags = [*shlex.split(os.environ["CXXFLAGS"]), *llvm_config(pinned, "--cxxflags"), *COMPILE_FLAGS]

    def run_all(self, commands: dict[str, list[str]]) -> None:
        """Runs commands, given by what they make, through Ninja: that keeps to the build's job budget."""
        if not commands:
            return
        lines = ["rule run", "  command = $words", "  description = $out"]
        for name, command in commands.items():
            lines += [f"build {name}: run", f"  words = {shlex.join(command).replace('$', '$$')}"]
        (self.build / "build.ninja").write_text("\n".join(lines) + "\n")
        subprocess.run(["ninja", "-C", self.build], check=True)

    def make_tables(self, tables: list[Table]) -> None:
        commands = {}
        for table in tables:
            output = f"{self.generated.name}/{table.path}"
            commands[output] = [*table.command(self.source, self.pinned), "-o", output]
        self.run_all(commands)

    def reached_sources(self, changed: list[PurePosixPath]) -> set[PurePosixPath]:
        """The sources to compile again. Makes the tables that they need."""
        tables, includes = self.tables, self.includes
        reached: set[PurePosixPath] = set()
        suspects: set[Table] = set()
        for path in changed:
            if path.suffix == ".td":
                found = {table for table in tables if table.path.parent in path.parents}
                suspects |= found
                is_used = bool(found)
            else:
                sources = includes.sources_reached_by(path)
                reached |= sources
                is_used = bool(sources)
            if not is_used or not (self.lib / path).is_file():
                raise NotRebuilt(f"{self.project.lib / path} is in no library that is rebuilt")

        suspects -= known_unchanged(self.version, self.lib, suspects)
        self.make_tables([table for table in tables if table in suspects])
        for table in suspects:
            if not is_unpatched(self.version, table, (self.generated / table.path).read_bytes()):
                print(f"{table.path} has changed", flush=True)
                reached |= includes.sources_reached_by(table.path)

        others = [table for table in tables if table not in suspects]
        self.make_tables([table for table in others if includes.sources_reached_by(table.path) & reached])
        return reached

    def check_replaceable(self, source: PurePosixPath) -> None:
        project = self.project
        archive = archive_of(self.lib, source)
        if archive not in project.archives or any(source.is_relative_to(path) for path in project.specially_compiled):
            raise NotRebuilt(f"{project.lib / source} cannot be compiled by itself")
        members = subprocess.check_output([self.pinned / "bin/llvm-ar", "t", self.pinned / "lib" / archive], text=True)
        if members.split().count(f"{source.name}.o") != 1:
            raise NotRebuilt(f"the pinned {archive} has no one object for {project.lib / source}")

    def compiler_for(self, folder: PurePosixPath) -> list[str]:
        command = [os.environ["CXX"], *self.flags]
        if folder.parent.is_relative_to("Target"):
            command.append("-fvisibility=hidden")
        for searched in [folder, *folder.parents[:-1]]:
            command += [f"-I{self.lib / searched}", f"-I{self.generated / searched}"]
        return command

    def compile(self, sources: list[PurePosixPath]) -> None:
        sharers = {source for source in sources if source.parent == SUBTARGET.parent}
        sharers &= self.includes.sources_reached_by(SUBTARGET)
        if sharers:
            header = Path(__file__).resolve().with_name("precompiled.h")
            precompile = ["-fpch-instantiate-templates", "-x", "c++-header", "-c", str(header), "-o", PRECOMPILED]
            self.run_all({PRECOMPILED: self.compiler_for(SUBTARGET.parent) + precompile})

        commands = {}
        for source in sources:
            output = f"objects/{source}.o"
            commands[output] = [*self.compiler_for(source.parent), "-c", str(self.lib / source), "-o", output]
            if source in sharers:
                commands[output] += ["-include-pch", PRECOMPILED]
        self.run_all(commands)

    def replace_objects(self, sources: list[PurePosixPath]) -> None:
        objects = defaultdict(list)
        for source in sources:
            objects[archive_of(self.lib, source)].append(self.build / f"objects/{source}.o")
        (self.rebuilt / "lib").mkdir(parents=True, exist_ok=True)
        for archive, members in objects.items():
            copy = shutil.copyfile(self.pinned / "lib" / archive, self.rebuilt / "lib" / archive)
            subprocess.run([self.pinned / "bin/llvm-ar", "rD", copy, *members], check=True)

    def link(self) -> None:
        project = self.project
        command = [os.environ["CXX"], *shlex.split(os.environ["CXXFLAGS"]), *LINK_FLAGS, "-nostdlib++"]
        if project.symbol_version:
            script = self.build / "versions.map"
            script.write_text(f"{project.symbol_version} {{ global: *; }};\n")
            command.append(f"-Wl,--version-script,{script}")
        empty = self.build / "empty-functions.cpp"
        empty.write_text("".join(f'extern "C" void {name}() {{}}\n' for name in project.empty_functions))
        command += ["-fPIC", str(empty), f"-Wl,-soname,{project.soname},-rpath,$ORIGIN", "-Wl,--whole-archive"]
        for archive in project.archives:
            rebuilt = self.rebuilt / "lib" / archive
            command.append(str(rebuilt if rebuilt.exists() else self.pinned / "lib" / archive))
        command += ["-Wl,--no-whole-archive", *(str(self.pinned / "lib" / library) for library in project.loads)]
        output = f"{self.rebuilt.name}/lib/{project.soname}"
        self.run_all({output: [*command, "-lrt", "-ldl", "-lpthread", "-lm", "-o", output]})

    def run(self, changed: list[PurePosixPath]) -> None:
        sources = sorted(self.reached_sources(changed))
        for source in sources:
            self.check_replaceable(source)
        if sources:
            self.compile(sources)
            self.replace_objects(sources)
            self.link()


def copy_header(path: PurePosixPath, source: Path, pinned: Path, build: Path) -> None:
    """Clang installs its own headers as they are."""
    major = version_of(pinned).split(".")[0]
    installed = PurePosixPath("lib/clang", major, "include", path.relative_to(CLANG_HEADERS))
    if not (pinned / installed).is_file() or not (source / path).is_file():
        raise NotRebuilt(f"{path} is not among the pinned Clang's headers")
    (build / REBUILT / installed).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / path, build / REBUILT / installed)


def rebuild(changed: list[PurePosixPath], source: Path, pinned: Path, build: Path) -> None:
    headers = [path for path in changed if path.is_relative_to(CLANG_HEADERS)]
    for path in headers:
        copy_header(path, source, pinned, build)
    code = [path for path in changed if path not in headers]
    for project in (llvm(pinned), clang(pinned, source)):
        own = [path.relative_to(project.lib) for path in code if path.is_relative_to(project.lib)]
        if own:
            Rebuild(project, source, pinned, build).run(own)


def main() -> None:
    source, pinned, build = (Path(argument) for argument in sys.argv[1:])
    changed = [PurePosixPath(line) for line in Path("changed.txt").read_text().splitlines()]
    try:
        rebuild(changed, source, pinned, build)
    except NotRebuilt as reason:
        sys.exit(f"error: {reason}, so the pinned LLVM cannot take this change; use `--compiler source`")
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)


if __name__ == "__main__":
    main()
