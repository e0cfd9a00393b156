"""C and C++: CMake, then CTest."""

import re
import shlex

from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".c", ".cc", ".cpp", ".cxx")
COMMAND = re.compile(r"\bctest\b")

# With more test sources than this, only the programs that hold the task's tests are built and run.
FEW_TEST_SOURCES = 20

_GET_CMAKE = "command -v cmake || (apt-get update && apt-get install --yes cmake)"
_OPTION = re.compile(r"(?i:option)\s*\(\s*(\w+)")
_BUILDS_TESTS = re.compile(
    r"(?:[a-z0-9]+_)*?(?:(?:build|enable|with)_?)?(?:unit_?)?test(?:s|ing)?", re.IGNORECASE
)
_NOT_OURS = re.compile(
    r"download|install|system|disable|skip|no_|cuda|fuzz|fast|slow|bench|perf", re.IGNORECASE
)
_DOWNLOAD = re.compile(
    r"set_tests_properties\s*\(\s*\w*download\w*\s+PROPERTIES\s+FIXTURES_SETUP\s+(\w+)", re.I
)


def detect(project: Project, test_files: list[str]) -> Detected | None:
    if "CMakeLists.txt" not in project:
        return None
    folder = "build" if not project.below("build").paths and "build" not in project else "build-goldrun"
    options = [
        name
        for name in _OPTION.findall(project.text("CMakeLists.txt"))
        if _BUILDS_TESTS.fullmatch(name) and not _NOT_OURS.search(name)
    ]
    switches = " ".join(f"-D{name}=ON" for name in dict.fromkeys(["BUILD_TESTING", *options]))
    install = [_GET_CMAKE, f"cmake -S . -B {folder} -G 'Unix Makefiles' {switches}"]
    # Configuring again finds the sources that a wildcard names and a patch adds.
    configure, make = f"cmake -S . -B {folder}", f"cmake --build {folder} --parallel 2"
    test = f"ctest --test-dir {folder} --output-on-failure --output-junit {{report}}"
    for path in sorted(project.paths):
        if path.endswith((".cmake", "CMakeLists.txt")) and path.count("/") < 2:
            # Tests run offline, so a fixture that downloads their data would fail them all.
            test += "".join(
                f" --fixture-exclude-setup {name}" for name in _DOWNLOAD.findall(project.text(path))
            )

    sources = sum(path.endswith(EXTENSIONS) and "test" in path.lower() for path in project.paths)
    if sources <= FEW_TEST_SOURCES:
        install.append(f"{make} -- --keep-going || true")
    elif test_files:
        wanted = " ".join("-e " + shlex.quote(f'/{path}"') for path in test_files)
        targets = (
            f"targets=$(grep -rlF {wanted} --include=DependInfo.cmake {folder}"
            r" | sed 's|.*/\(.*\)\.dir/.*|\1|')"
        )
        numbers = (
            f"numbers=$(ctest --test-dir {folder} -N -V 2>/dev/null"
            """ | grep -E "^[0-9]+: Test command: .*/($(echo $targets | tr ' ' '|'))([\\" ]|$)\""""
            " | cut -d: -f1 | paste -sd, -)"
        )
        make = f"{targets}; {make} --target ${{targets:-all}}"
        test = f"{targets}; {numbers}; {test} ${{numbers:+-I 0,0,0,$numbers}}"
    return Detected("gcc:13", install, test, build=[configure, make])
