"""Copy this image's Python and git to /opt/goldrun, with every library that they load.

The copies name their own loader, so they run in any Linux image of the same architecture, whichever
Python or C library it has. `patchelf` must be on PATH.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path("/opt/goldrun")
LIBRARIES = ROOT / "lib"
# Wheels may link to these without shipping them.
EXPECTED_BY_WHEELS = [
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libstdc++.so.6",
    "libutil.so.1",
]


def libraries_of(binaries: list[Path]) -> set[Path]:
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def main() -> None:
    standard = Path(sysconfig.get_path("stdlib"))
    left_out = shutil.ignore_patterns("*-packages", "test", "config-*", "sitecustomize*", "EXTERNALLY-*")
    shutil.copytree(
        standard, ROOT / "python/lib" / standard.name, ignore=left_out, ignore_dangling_symlinks=True
    )
    programs = {ROOT / "python/bin/python3": Path(sys.executable)}
    if git := shutil.which("git"):
        programs[ROOT / "bin/git"] = Path(git)

    needed = libraries_of([*programs.values(), *standard.glob("lib-dynload/*.so")])
    system = next(path.parent for path in needed if path.name == "libc.so.6")
    needed |= {system / name for name in EXPECTED_BY_WHEELS if (system / name).exists()}
    LIBRARIES.mkdir()
    for library in needed:
        shutil.copy(library, LIBRARIES / library.name)

    loader = next(LIBRARIES.glob("ld-*"))
    for copy, original in programs.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
        # An RPATH, unlike a RUNPATH, also holds for the libraries that the program opens later.
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", LIBRARIES, copy], check=True)
        subprocess.run(["patchelf", "--set-interpreter", loader, copy], check=True)


if __name__ == "__main__":
    main()
