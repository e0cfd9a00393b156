"""Runs in a sandbox, on the project's own Python: installs the working folder again, offline.

pip's own uninstall would follow the links that lead from site-packages to the source, and delete that.
So the earlier install's commands and metadata are moved aside, and put back if the new one fails.
"""

import glob
import os
import re
import shutil
import subprocess
import sys
import tempfile

NOT_INSTALLED = 3


def read(path):
    # type: (str) -> str
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return file.read().decode("utf-8", "replace")


def earlier_install(folder):
    # type: (str) -> list[str]
    """The paths that hold the entry points of an install from `folder`."""
    found = []
    for site in sys.path:
        for info in glob.glob(os.path.join(site, "*.dist-info")):
            if re.search('"file://' + re.escape(folder) + '/?"', read(os.path.join(info, "direct_url.json"))):
                names = [line.split(",")[0] for line in read(os.path.join(info, "RECORD")).splitlines()]
                found += [info] + [os.path.join(site, n) for n in names if re.search(r"^\.\./|\.pth$", n)]
        for link in glob.glob(os.path.join(site, "*.egg-link")):
            source, way_up = (read(link).splitlines() + ["", ""])[:2]  # noqa: RUF005
            if os.path.realpath(os.path.join(source, way_up)) == folder:
                text = "".join(map(read, glob.glob(os.path.join(source, "*.egg-info", "entry_points.txt"))))
                for section in re.findall(r"\[(?:console|gui)_scripts\]([^[]*)", text):
                    names = re.findall(r"(?m)^([\w.-]+) *=", section)
                    found += [os.path.join(sys.prefix, "bin", name) for name in names]
                found.append(link)
    return sorted({path for path in found if os.path.lexists(path)})


def main(packages):
    # type: (str) -> int
    earlier = earlier_install(os.path.realpath("."))
    if not earlier:
        return NOT_INSTALLED
    if not os.listdir(packages):
        return 1  # The build tools have yet to be fetched.
    aside = tempfile.mkdtemp()
    for number, path in enumerate(earlier):
        shutil.move(path, os.path.join(aside, str(number)))
    os.environ.pop("PIP_NO_BUILD_ISOLATION", None)
    options = ["--no-index", "--find-links", packages, "--no-deps", "--ignore-installed", "--editable", "."]
    code = subprocess.call([sys.executable, "-m", "pip", "install"] + options)  # noqa: RUF005
    for number, path in enumerate(earlier if code else []):
        shutil.move(os.path.join(aside, str(number)), path)
    return min(code, 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
