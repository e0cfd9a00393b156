"""Which files decide what installing a repository fetches."""

import re

_MANIFEST = re.compile(
    r"""(?:^|/)(?:
        pyproject\.toml | setup\.py | setup\.cfg | Pipfile(?:\.lock)? | (?:poetry|uv|pdm)\.lock
      | environment\.ya?ml | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)
      | requirements/[^/]+\.(?:txt|in)
      | package(?:-lock)?\.json | npm-shrinkwrap\.json | yarn\.lock | pnpm-(?:lock|workspace)\.yaml
      | \.npmrc | \.yarnrc(?:\.yml)?
      | CMakeLists\.txt | CMakePresets\.json | conanfile\.(?:txt|py) | vcpkg\.json
      | pom\.xml | [^/]+\.gradle(?:\.kts)? | gradle(?:-wrapper)?\.properties | [^/]+\.versions\.toml
      | go\.(?:mod|sum|work) | Cargo\.(?:toml|lock) | rust-toolchain(?:\.toml)?
      | Gemfile(?:\.lock)? | composer\.(?:json|lock)
    )\Z""",
    re.VERBOSE,
)


def is_manifest(path: str) -> bool:
    return _MANIFEST.search(path) is not None
