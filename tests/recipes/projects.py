"""One small project per ecosystem, each with the same bug: `double` forgets to double."""

from dataclasses import dataclass

from evaluations.records import TaskRecord
from evaluations.trees.files import File
from tests.support.shop import diff


@dataclass(frozen=True)
class Project:
    files: dict[str, str]
    source: str  # Holds "n + 0".
    tests: dict[str, str]  # As the test patch leaves them.
    target: str

    def patch(self, expression):
        old = self.files[self.source]
        return diff(self.source, old.replace("n + 0", expression), old)

    def record(self):
        return TaskRecord(
            origin="project",
            key="project-1",
            task_type="agent",
            prompt="Double it.",
            repo="project",
            gold_patch=self.patch("n + n"),
            test_patch=b"".join(diff(path, text, self.files.get(path)) for path, text in self.tests.items()),
            files={"base": {path: File(text.encode()) for path, text in self.files.items()}},
        )


PYTHON = Project(
    {
        "pyproject.toml": '[project]\nname = "twice"\nversion = "1"\n',
        "src/twice/__init__.py": "def double(n):\n    return n + 0\n",
    },
    "src/twice/__init__.py",
    {
        "tests/test_double.py": (
            "from twice import double\n\ndef test_zero():\n    assert double(0) == 0\n\n"
            "def test_three():\n    assert double(3) == 6\n"
        ),
        "tests/test_unloadable.py": "import no_such_module\n\ndef test_never():\n    pass\n",
    },
    "tests/test_double.py::test_three",
)


def javascript(package, header):
    cases = (
        'const assert = require("node:assert");\nconst double = require("../index.js");\n'
        'describe("double", () => {\n  it("zero", () => assert.equal(double(0), 0));\n'
        '  it("three", () => assert.equal(double(3), 6));\n});\n'
    )
    return Project(
        {"package.json": package, "index.js": "module.exports = (n) => n + 0;\n"},
        "index.js",
        {"test/double.test.js": header + cases, "test/broken.test.js": 'require("./nothing");\nit("x");\n'},
        "double > three",
    )


NODE = javascript(
    '{"scripts": {"test": "node --test"}}\n', 'const { describe, it } = require("node:test");\n'
)
MOCHA = javascript('{"scripts": {"test": "mocha test/"}, "devDependencies": {"mocha": "10.8.2"}}\n', "")

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(twice CXX)
option(TWICE_BUILD_TESTS "Build the tests" OFF)
add_library(twice twice.cpp)
if(TWICE_BUILD_TESTS)
  enable_testing()
  file(GLOB sources tests/test_*.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} twice)
    add_test(NAME check.${name} COMMAND ${name})
  endforeach()
endif()
"""
CHECK = "int twice(int);\nint main() {{ return twice({}) != {}; }}\n"
CPP = Project(
    {
        "CMakeLists.txt": CMAKE_LISTS,
        "twice.cpp": "int twice(int n) { return n + 0; }\n",
        "tests/test_zero.cpp": CHECK.format(0, 0),
    },
    "twice.cpp",
    {"tests/test_three.cpp": CHECK.format(3, 6)},
    "check.test_three",
)

# The versions are those of Debian's packages, whose repository stands in for the network.
POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>twice</artifactId><version>1</version>
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId>
      <version>debian</version><scope>test</scope>
    </dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
  </plugins></build>
</project>
"""
JAVA_SOURCE = "package example;\nclass Twice { static int of(int n) { return n + 0; } }\n"
JAVA_TEST = """\
package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import org.junit.jupiter.api.Test;

class TwiceTest {
  @Test void zero() { assertEquals(0, Twice.of(0)); }
}
"""
JAVA = Project(
    {
        "pom.xml": POM,
        # Debian's Surefire waits ten seconds for a forked JVM to end.
        ".mvn/maven.config": "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n-DforkCount=0\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",  # Halves Maven's start-up.
        "src/main/java/example/Twice.java": JAVA_SOURCE,
        "src/test/java/example/TwiceTest.java": JAVA_TEST,
    },
    "src/main/java/example/Twice.java",
    {
        "src/test/java/example/TwiceTest.java": JAVA_TEST.replace(
            "  @Test", "  @Test void three() { assertEquals(6, Twice.of(3)); }\n  @Test"
        )
    },
    "example.TwiceTest.three",
)
