"""Java and Kotlin: Maven with Surefire."""

import re
import shlex
from pathlib import PurePosixPath

from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".java", ".kt", ".groovy", ".scala")
COMMAND = re.compile(r"\bmvnw?\b")

_MAVEN = "mvn --batch-mode -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
_JDKS = (8, 11, 17, 21, 25)
_RELEASE = re.compile(r"<(?:[\w.]*\.)?(?:release|source|target|java\.version)>(?:1\.)?(\d\d?)<")


def jdk_for(releases: list[str]) -> int:
    """The long-term release that compiles for these. Newer ones refuse the oldest targets."""
    newest = max(map(int, releases), default=17)
    return next((jdk for jdk in _JDKS if newest <= jdk), _JDKS[-1])


def jdk_on_ladder(project: Project, jdk: int) -> int:
    """A build's plugins can need a newer JDK than its code does."""
    return jdk_for([str(jdk + 1)]) if project.fallback == Fallback.NEWER_INTERPRETER else jdk


def detect(project: Project, test_files: list[str]) -> Detected | None:
    if "pom.xml" not in project:
        return None
    names = [PurePosixPath(path).stem for path in test_files]
    only = " " + shlex.quote("-Dtest=" + ",".join(f"{name},{name}$*" for name in names)) if names else ""
    pom = project.text("pom.xml")
    # The compiler of JDK 8 has no --release option, whichever release is asked for.
    least = 11 if re.search(r"<(?:maven\.compiler\.)?release>", pom) else 8
    return Detected(
        f"maven:3.9-eclipse-temurin-{jdk_on_ladder(project, max(jdk_for(_RELEASE.findall(pom)), least))}",
        # Surefire fetches its provider only once it has classes to run, so it gets all, and no method.
        [f"{_MAVEN} -Dmaven.test.failure.ignore=true '-Dtest=*#noSuchMethod' test"],
        f"{_MAVEN} --offline --fail-at-end{only} test",
        reports=["**/target/surefire-reports/TEST-*.xml"],
    )
