"""How LLVM's build makes libLLVM and libclang-cpp, as far as linking them again needs to know."""

import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sources import LIBRARY
from tables import version_of

# The host's, and those of GPUs. The others are two fifths of the pinned libLLVM.
KEPT_BACK_ENDS = {"AMDGPU", "NVPTX", "SPIRV", "X86"}
BACK_END_LIBRARIES = ["AsmParser", "CodeGen", "Desc", "Disassembler", "Info", "TargetMCA", "Utils"]
BACK_END_PARTS = ["AsmParser", "AsmPrinter", "Disassembler", "Target", "TargetInfo", "TargetMC", "TargetMCA"]


@dataclass(frozen=True)
class Project:
    """A folder of C++, and the shared library that holds all of it."""

    lib: PurePosixPath
    # Files and folders that get flags of their own, or a generated header that is not installed.
    specially_compiled: list[str]
    archives: list[str]
    soname: str
    symbol_version: str | None
    # The environment has these for loading only, under their sonames.
    loads: list[str]
    # Functions that the pinned programs call, and that are to do nothing.
    empty_functions: list[str]


def llvm_config(pinned: Path, *options: str) -> list[str]:
    return subprocess.check_output([pinned / "bin/llvm-config", *options], text=True).split()


def series_of(pinned: Path) -> str:
    return ".".join(version_of(pinned).split(".")[:2])


def llvm(pinned: Path) -> Project:
    archives = llvm_config(pinned, "--link-static", "--libnames", "all")
    # Only the programs that make tables use it.
    archives.remove("libLLVMTableGen.a")
    left_out = sorted(set(llvm_config(pinned, "--targets-built")) - KEPT_BACK_ENDS)
    theirs = {f"libLLVM{back_end}{library}.a" for back_end in left_out for library in BACK_END_LIBRARIES}
    series = series_of(pinned)
    return Project(
        lib=PurePosixPath("llvm/lib"),
        specially_compiled=["Support", "Analysis/ConstantFolding.cpp"],
        archives=[archive for archive in archives if archive not in theirs],
        soname=f"libLLVM.so.{series}",
        symbol_version=f"LLVM_{series}",
        loads=["libz.so.1", "libzstd.so.1", "libxml2.so.16", "libstdc++.so.6"],
        empty_functions=[f"LLVMInitialize{back_end}{part}" for back_end in left_out for part in BACK_END_PARTS],
    )


def clang(pinned: Path, source: Path) -> Project:
    lib = PurePosixPath("clang/lib")
    listings = (path.read_text() for path in (source / lib).rglob("CMakeLists.txt"))
    archives = {f"lib{name}.a" for listing in listings for _, name in LIBRARY.findall(listing)}
    series = series_of(pinned)
    return Project(
        lib=lib,
        specially_compiled=["AST/AttrDocTable.cpp", "AST/ByteCode", "Basic/Version.cpp", "Sema/SemaLookup.cpp"],
        # The pinned build left out the optional ones.
        archives=sorted(archive for archive in archives if (pinned / "lib" / archive).exists()),
        soname=f"libclang-cpp.so.{series}",
        symbol_version=None,
        loads=[f"libLLVM.so.{series}", "libstdc++.so.6"],
        empty_functions=[],
    )
