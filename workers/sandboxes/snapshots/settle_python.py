"""Runs in a snapshot after its install, on the project's own Python, which may be as old as 2.7.

An install that is not editable copies the project into site-packages, where tests would import it instead of
the patch. Each such copy becomes a link to its source. Then bytecode is compiled, so that no run has to.
"""

import compileall
import filecmp
import glob
import json
import os
import re
import shutil
import sys
import warnings
import zipfile


def index_sources(folder, listing):
    # type: (str, str) -> dict[str, list[str]]
    """The tree's Python files and their folders by name, the shallowest first."""
    with open(listing) as file:
        paths = {path for path in json.load(file) if path.endswith(".py")}
    found = {}  # type: dict[str, list[str]]
    for path in sorted(paths | set(map(os.path.dirname, paths)), key=lambda path: (path.count("/"), path)):
        found.setdefault(os.path.basename(path), []).append(os.path.join(folder, path).rstrip("/"))
    return found


def installed_copies(site):
    # type: (str) -> list[str]
    """The top-level packages and modules in `site` that may have been installed from the tree."""
    if site.endswith(".egg"):
        if zipfile.is_zipfile(site):
            os.rename(site, site + ".zip")
            zipfile.ZipFile(site + ".zip").extractall(site)
            os.remove(site + ".zip")
        return glob.glob(os.path.join(site, "*"))
    names = set()  # type: set[str]
    for info in glob.glob(os.path.join(site, "*-info")):
        # pip notes the origin of whatever did not come from an index. Older tools note nothing.
        if info.endswith(".egg-info") or "file://" in read(os.path.join(info, "direct_url.json")):
            names.update(
                re.split("[/,]", line)[0] for line in read(os.path.join(info, "RECORD")).splitlines()
            )
            for name in read(os.path.join(info, "top_level.txt")).split():
                names.update([name, name + ".py"])
    return [os.path.join(site, name) for name in sorted(names) if re.match(r"\w+(\.py)?$", name)]


def read(path):
    # type: (str) -> str
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return file.read().decode("utf-8", "replace")


def files_below(folder):
    # type: (str) -> list[str]
    return [
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.endswith((".pyc", ".pyo"))
    ]


def same(one, other):
    # type: (str, str) -> bool
    return os.path.isfile(one) and os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)


def link(copy, sources):
    # type: (str, dict[str, list[str]]) -> None
    if os.path.islink(copy) or not os.path.exists(copy):
        return
    named = sources.get(os.path.basename(copy), [])
    if os.path.isfile(copy):
        source = next((path for path in named if same(copy, path)), None)
    elif not os.path.isfile(os.path.join(copy, "__init__.py")):
        # A namespace, which other distributions may share.
        for name in os.listdir(copy):
            link(os.path.join(copy, name), sources)
        return
    else:
        modules = [name for name in files_below(copy) if name.endswith(".py")]
        # `package_dir` can install a folder under another name.
        renamed = [os.path.dirname(path) for path in sources.get("__init__.py", [])]

        def shared(path):
            # type: (str) -> int
            pairs = [(os.path.join(copy, name), os.path.join(path, name)) for name in modules]
            return sum(same(*pair) for pair in pairs if path in named or os.path.getsize(pair[0]))

        source = max(named + renamed, key=shared) if named or renamed else None
        if source is None or shared(source) * 2 < len(modules):
            return
        for name in files_below(copy):  # Compiled extensions and generated modules.
            if not os.path.lexists(os.path.join(source, name)):
                target = os.path.join(source, name)
                if not os.path.isdir(os.path.dirname(target)):
                    os.makedirs(os.path.dirname(target))
                shutil.move(os.path.join(copy, name), target)
    if source:
        (shutil.rmtree if os.path.isdir(copy) else os.remove)(copy)
        os.symlink(source, copy)
        sys.stdout.write("Linked " + copy + " to " + source + ", so that tests import the patch.\n")


def compile_bytecode(folders):
    # type: (list[str]) -> None
    # A module whose compiling warns is left alone, so that it warns in every run, patched or not.
    warnings.simplefilter("error")
    skipped = re.compile(r"/(\.git|node_modules|site-packages|dist-packages|tests?|idlelib)/")
    if hasattr(sys, "implementation"):  # Python 2 would import bytecode whose source is gone.
        for folder in folders:
            compileall.compile_dir(folder, maxlevels=20, quiet=2, rx=skipped)


def main(folder, listing, compiled):
    # type: (str, str, list[str]) -> None
    sources = index_sources(folder, listing)
    for site in sys.path:
        if site.endswith(("-packages", ".egg")) and os.path.exists(site):
            for copy in installed_copies(site):
                link(copy, sources)
    # The official Python images come without the standard library's bytecode.
    if os.path.exists(getattr(compileall, "__cached__", "")) and "library" in compiled:
        compiled.remove("library")
    places = {"tree": folder, "library": os.path.dirname(os.__file__)}
    compile_bytecode([places[name] for name in compiled])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
