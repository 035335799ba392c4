"""How a project builds a Go program, as its Makefile or Dockerfile says. Neither is run."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from driverlab.components.inference import dockerfiles
from driverlab.yamlfiles import read_text

ASSIGNMENT = re.compile(r"(?m)^(?:export +|override +|ARG +|ENV +)?(\w+) *([:?+]?=)[ \t]*(.*)")
REFERENCE = re.compile(r"\$+(?:\(([^()]*)\)|\{([^{}]*)\}|(\w+|[@*<]))")
STEM = re.compile(r"\$\*|\$\(\*\)")
GO_BUILD = re.compile(r"\bgo +(?:build|install)\b((?:[^;&|\n\"']|\"[^\"]*\"|'[^']*')*)")
VALUED = ("-o", "-ldflags", "-tags", "-gcflags", "-asmflags", "-mod", "-installsuffix", "-buildmode", "-p")
# It stands for what only a command could say, such as the commit. Some drivers do not start without a version.
UNKNOWN = "dev"
DEEPEST = 8


@dataclass(frozen=True)
class Build:
    origin: Path
    package: str
    output: str
    flags: tuple[str, ...]

    def is_of(self, name: str) -> bool:
        """An image is often named for the project and then the program."""
        return name in (self.output, own := posixpath.basename(self.package)) or name.endswith(f"-{own}")

    def command(self, project: Path, binary: Path) -> list[str | Path]:
        output = binary.relative_to(project).as_posix()
        return ["env", "CGO_ENABLED=0", "go", "-C", project, "build", *self.flags, "-o", output, self.package]


def find(project: Path, image: str, names: list[str]) -> Build | None:
    """Return the build of a program with one of these names, or else of the project's only program."""
    files = [dockerfiles.find(project, image), project / "Makefile", *sorted(project.glob("*.mk"))]
    builds = [build for file in files if file and file.is_file() for build in _builds_in(file, project)]
    named = [each for each in builds if any(map(each.is_of, names))]
    programs = [path for path in (project, *project.glob("cmd"), *project.glob("cmd/*/")) if _is_program(path)]
    candidates = named or (builds if len(programs) <= 1 and len({each.package for each in builds}) == 1 else [])
    # A Dockerfile often gets its link flags from the Makefile, as an argument.
    return max(candidates, key=lambda each: sum(map(len, each.flags)), default=None)


def _builds_in(file: Path, project: Path) -> Iterator[Build]:
    text = re.sub(r"\\\s*\n\s*", " ", re.sub(r"(?m)^\s*#.*\n", "", read_text(file)))
    variables = {"GO": "go"}
    for name, operator, value in ASSIGNMENT.findall(text):
        if operator == "+=":
            variables[name] = f"{variables.get(name, '')} {value.strip()}"
        elif name != "GO":
            variables.setdefault(name, value.strip())
    for line in (each for each in text.splitlines() if "GOOS=windows" not in each and "GOOS=darwin" not in each):
        # A pattern rule builds each of the commands.
        for stem in sorted(path.name for path in project.glob("cmd/*/")) if STEM.search(line) else [""]:
            for match in GO_BUILD.finditer(_expanded(STEM.sub(stem, line), variables)):
                with suppress(ValueError):
                    yield from _parsed(shlex.split(match[1]), file, project)


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        name = next(filter(None, match.groups()), "")
        return variables.get(name, UNKNOWN if re.search(r"(?i)\s|ver|rev|commit|date|tag$|sha|time", name) else "")

    for _ in range(DEEPEST):
        text = REFERENCE.sub(value, text)[:100_000]
    return re.sub(r"`[^`]*`", UNKNOWN, text)


def _parsed(words: list[str], file: Path, project: Path) -> Iterator[Build]:
    options, packages, remaining = {}, [], iter(words)
    for word in remaining:
        flag, equals, value = word.replace("--", "-", word.startswith("--")).partition("=")
        if flag in VALUED:
            options[flag] = value if equals else next(remaining, "")
        elif not word.startswith("-"):
            packages.append(word)
    if not (package := _package(packages[-1] if packages else ".", project)):
        return
    settings = re.findall(
        r"""-X[ =]*['"]?([\w./-]+\.\w+)=([^\s'"]*)""", " ".join([options.get("-ldflags", ""), *words])
    )
    linked = " ".join(f"-X {name}={text or UNKNOWN}" for name, text in dict(settings).items())
    flags = [
        *([f"-ldflags={linked}"] if linked else []),
        *([f"-tags={tags}"] if (tags := options.get("-tags")) else []),
    ]
    yield Build(file, package, posixpath.basename(options.get("-o", "").rstrip("/") or package), tuple(flags))


def _package(word: str, project: Path) -> str | None:
    """Return it as a directory of the project, if that holds a program."""
    module = re.search(r"(?m)^module +(\S+)", read_text(project / "go.mod")) if (project / "go.mod").is_file() else None
    path = word.removeprefix(module[1]) if module else word
    path = posixpath.normpath(
        (posixpath.dirname(path) if path.endswith(".go") else path).removesuffix("...").lstrip("/")
    )
    is_inside = module and not path.startswith("..")
    return ("." if path == "." else f"./{path}") if is_inside and _is_program(project / path) else None


def _is_program(directory: Path) -> bool:
    return any(re.search(rb"(?m)^package main\b", file.read_bytes()) for file in directory.glob("*.go"))
