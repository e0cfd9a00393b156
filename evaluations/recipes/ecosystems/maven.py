"""Java and Kotlin: Maven with Surefire."""

import re
import shlex
from pathlib import PurePosixPath

from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".java", ".kt", ".groovy", ".scala")
COMMAND = re.compile(r"\bmvnw?\b")

_MAVEN = "mvn --batch-mode -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
_RELEASE = re.compile(r"<(?:[\w.]*\.)?(?:release|source|target|java\.version)>(?:1\.)?(\d\d?)<")


def jdk_for(releases: list[str]) -> int:
    """The long-term release that compiles for these. Newer ones refuse the oldest targets."""
    newest = max(map(int, releases), default=17)
    return next((jdk for jdk in (8, 11, 17, 21) if newest <= jdk), 25)


def detect(project: Project, test_files: list[str]) -> Detected | None:
    if "pom.xml" not in project:
        return None
    names = [PurePosixPath(path).stem for path in test_files]
    only = " " + shlex.quote("-Dtest=" + ",".join(f"{name},{name}$*" for name in names)) if names else ""
    return Detected(
        f"maven:3.9-eclipse-temurin-{jdk_for(_RELEASE.findall(project.text('pom.xml')))}",
        # Surefire fetches its provider only once it has classes to run, so it gets all, and no method.
        [f"{_MAVEN} -Dmaven.test.failure.ignore=true '-Dtest=*#noSuchMethod' test"],
        f"{_MAVEN} --offline --fail-at-end{only} test",
        reports=["**/target/surefire-reports/TEST-*.xml"],
    )
