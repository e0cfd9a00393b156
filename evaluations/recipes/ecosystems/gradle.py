"""Java and Kotlin: Gradle."""

import re
import shlex
from collections import defaultdict

from evaluations.recipes.commands import module_name
from evaluations.recipes.ecosystems.maven import EXTENSIONS, jdk_for, jdk_on_ladder
from evaluations.recipes.project import Detected, Project

__all__ = ["COMMAND", "EXTENSIONS", "REPORTS", "detect"]

COMMAND = re.compile(r"\bgradlew?\b")
REPORTS = "**/build/test-results/**/TEST-*.xml"

_SCRIPTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_RELEASE = re.compile(
    r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|VERSION_|Compatibility = ['\"]?)(?:1[._])?(\d\d?)\b"
)


def detect(project: Project, test_files: list[str]) -> Detected | None:
    if not any(script in project for script in _SCRIPTS):
        return None
    wrapped = "gradlew" in project and "gradle/wrapper/gradle-wrapper.jar" in project
    gradle = f"{'bash gradlew' if wrapped else 'gradle'} --no-daemon --console=plain --continue"
    classes = defaultdict(list)
    for path in test_files:
        if place := re.fullmatch(r"(?:(.*)/)?src/test/\w+/.*", path):
            classes[place[1] or "."].append(module_name(path))
    # A filter fails every project that it matches nothing in, so each project gets its own call.
    calls = [
        f"{gradle} --offline --project-dir {shlex.quote(folder)} {':test' if folder == '.' else 'test'} "
        + " ".join(f"--tests {shlex.quote(name + '*')}" for name in names)
        for folder, names in classes.items()
    ] or [f"{gradle} --offline test"]
    steps = "; ".join(f"{call} || failed=1" for call in calls)
    jdk = jdk_for(_RELEASE.findall("".join(map(project.text, _SCRIPTS))))
    return Detected(
        f"gradle:jdk{jdk_on_ladder(project, max(jdk, 17))}",
        # Starting the test task fetches what the tests need to run. It then fails, having found no test.
        [f"{gradle} testClasses", f"{gradle} test --tests NoSuchTest || true"],
        calls[0] if len(calls) == 1 else f'failed=0; {steps}; exit "$failed"',
        reports=[REPORTS],
    )
