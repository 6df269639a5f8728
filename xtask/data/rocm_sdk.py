"""Finds the ROCm SDK that was installed as wheels: `quarry_sdk.root()` is its top folder.

A wheel cannot hold links, and the SDK comes in two. So its folder is put together on first use,
from hard links to the wheels' files and the symbolic links that its manifest lists. pip does not
know of that folder, so programs that were linked against it still start after an upgrade.
"""

from __future__ import annotations

import argparse
import fcntl
import filecmp
import hashlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

__all__ = ["SdkError", "find_libraries", "installed", "root"]

_SITE = Path(__file__).absolute().parent.parent
_COMMON = _SITE / "_rocm_sdk_common"
_GPU_START = "_rocm_sdk_for_"
_MANIFEST = "share/quarry/manifest.json"
_CHOICE = "ROCM_SDK_GFX"
_CLEARED = ("HIP_PATH", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH")


class SdkError(RuntimeError):
    """No SDK is installed, or it is not clear which one is meant."""


def installed() -> list[str]:
    """The SDKs in this environment, each as its wheel's name without `rocm-sdk-`."""
    folders = (path for path in _SITE.glob(f"{_GPU_START}*") if (path / "files" / _MANIFEST).is_file())
    return sorted(folder.name[len(_GPU_START):].replace("_", "-") for folder in folders)


def root(gfx: str | None = None) -> Path:
    """The top folder of the SDK. `gfx`, or else ROCM_SDK_GFX, chooses one of several."""
    part = _SITE / (_GPU_START + _choose(gfx).replace("-", "_"))
    beside = part / "root"
    if _is_current(beside, part):
        return beside
    if os.access(part, os.W_OK):
        return _assemble(part, beside)

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = _sha256(part / "files" / _MANIFEST)
    return _assemble(part, cache / "rocm-sdk" / digest[:16] / "root")


def find_libraries(*names: str) -> list[Path]:
    """The paths of libraries such as `amdhip64`. AMD's module has this too, and Triton calls it.

    A library that is absent raises ModuleNotFoundError, as there, and callers then look elsewhere.
    """
    paths = [root() / "lib" / f"lib{name}.so" for name in names]
    for path in paths:
        if not path.exists():
            raise ModuleNotFoundError(f"the ROCm SDK has no {path.name}")
    return paths


def _choose(gfx: str | None) -> str:
    names = installed()
    if not names:
        raise SdkError("only the common part of the SDK is installed; add a GPU's, such as rocm-sdk-gfx1151")
    wanted = (gfx or os.environ.get(_CHOICE, "")).strip().lower()
    if wanted in names:
        return wanted
    if not wanted and len(names) == 1:
        return names[0]
    raise SdkError(f"set {_CHOICE} to one of the installed SDKs: {', '.join(names)}")


def _is_current(folder: Path, part: Path) -> bool:
    manifest = folder / _MANIFEST
    return manifest.is_file() and filecmp.cmp(manifest, part / "files" / _MANIFEST, shallow=False)


def _read_manifest(folder: Path) -> Any:
    return json.loads((folder / _MANIFEST).read_bytes())


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _assemble(part: Path, folder: Path) -> Path:
    """Makes `folder`, which appears whole or not at all. Parallel builds wait for each other here."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    new, old = folder.with_name("root.new"), folder.with_name("root.old")
    lock = os.open(folder.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_current(folder, part):
            return folder

        nodes = _read_manifest(part / "files")["files"]
        digest = _sha256(part / "files" / _MANIFEST)
        nodes[_MANIFEST] = {"file": {"sha256": digest, "executable": False}}
        shutil.rmtree(new, ignore_errors=True)
        for path, node in nodes.items():
            # The SDK's own wheels are published as packages.
            if not (os.path.dirname(path) == "share/wheels" and path.endswith(".whl")):
                _make(node, path, part, new / path)

        shutil.rmtree(old, ignore_errors=True)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        return folder
    finally:
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        os.close(lock)


def _make(node: Any, path: str, part: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    if node == "folder":
        to.mkdir(exist_ok=True)
        return
    if "link" in node:
        to.symlink_to(node["link"])
        return

    source = part / "files" / path
    if not source.exists():
        source = _COMMON / "files" / path
    # pip replaces the common wheel for one GPU's sake, even if another's needs the old one.
    if not source.is_file() or _sha256(source) != node["file"]["sha256"]:
        wheel = "rocm-sdk-" + part.name[len(_GPU_START):].replace("_", "-")
        raise SdkError(
            f"{wheel} does not belong with the installed rocm-sdk-common, whose {path} differs; "
            "install all GPUs' wheels from one night, in one `pip install --upgrade`"
        )
    try:
        # uv can install a file as a link into its cache.
        os.link(source.resolve(), to)
    except OSError:
        shutil.copy(source, to)
    if node["file"]["executable"] and not os.access(to, os.X_OK):
        to.chmod(0o755)


def _root_or_exit() -> Path:
    try:
        return root()
    except (SdkError, OSError) as error:
        sys.exit(f"error: cannot find the ROCm SDK: {error}")


def _others_command(name: str) -> Any:
    """The entry point of the command `name` in AMD's wheels, if those are installed and have it."""
    if not (_SITE / "rocm_sdk" / "__init__.py").exists():
        return None
    # It takes longer to import than all the rest.
    from importlib import metadata

    for distribution in metadata.distributions(path=[str(_SITE)]):
        for entry in distribution.entry_points:
            if (entry.group, entry.name) == ("console_scripts", name) and not entry.value.startswith(__name__):
                return entry
    return None


def _warn_if_shared() -> None:
    """Says so if the command that is starting is also one of AMD's wheels."""
    name = os.path.basename(sys.argv[0])
    if _others_command(name):
        ours = "quarry-sdk" if name == "rocm-sdk" else f"quarry-sdk run {name}"
        print(f"warning: this `{name}` is that of AMD's wheels; `{ours}` is that of Quarry's", file=sys.stderr)


def _command(name: str) -> None:
    """The command `name`. Where AMD's wheels have it too, it is theirs, whichever were installed last."""
    theirs = _others_command(name)
    if theirs:
        sys.exit(theirs.load()())
    if name == "rocm-sdk":
        main()
    else:
        _run(name, sys.argv[1:])


def _run(name: str, arguments: list[str]) -> NoReturn:
    """Becomes the SDK's program `name`, with the variables that its env.sh sets."""
    top = _root_or_exit()
    environment = {key: value for key, value in os.environ.items() if key not in _CLEARED}
    environment["ROCM_PATH"] = str(top)
    exported = _read_manifest(top)["environment"]
    environment.update({variable: str(top / path) for variable, path in exported["set"].items()})
    environment.update(exported["text"])
    for variable, paths in exported["prepend"].items():
        folders = [*(str(top / path) for path in paths), environment.get(variable, "")]
        environment[variable] = os.pathsep.join(filter(None, folders))

    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(top / "bin" / name)
    try:
        os.execve(program, [program, *arguments], environment)
    except OSError as error:
        sys.exit(f"error: cannot run {program}: {error.strerror}")


def __getattr__(name: str) -> Callable[[], None]:
    """The wheel's commands are the functions `_run_NAME`, with the program's name in hex."""
    if not name.startswith("_run_"):
        raise AttributeError(name)
    return partial(_command, bytes.fromhex(name[len("_run_"):]).decode())


def main() -> None:
    """The command `quarry-sdk`."""
    parser = argparse.ArgumentParser(description="Says where the installed ROCm SDK is.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help=f"print the installed SDKs, which {_CHOICE} chooses between")
    run = commands.add_parser("run", help="run one of the SDK's programs")
    run.add_argument("program")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    path = commands.add_parser("path", help="print one of the SDK's folders").add_mutually_exclusive_group()
    for flag, folder in (("--root", ""), ("--bin", "bin"), ("--cmake", "lib/cmake")):
        path.add_argument(flag, dest="folder", action="store_const", const=folder, help=folder or "its top")

    arguments = parser.parse_args()
    if arguments.command == "list":
        print("\n".join(installed()))
    elif arguments.command == "run":
        _run(arguments.program, arguments.arguments)
    else:
        print(_root_or_exit() / (arguments.folder or ""))
