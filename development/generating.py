"""The files that are generated from the source. Run as a module, it lists those that are out of date."""

from itertools import groupby
from pathlib import Path
from typing import Any

from driverlab.components import scaffold
from driverlab.runner.index import rows
from driverlab.runner.options import Options

ROOT = Path(__file__).resolve().parent.parent
HEAD = """# Scenario catalogue

Generated from the scenarios by `./inv generate`; `./inv scenarios --json` gives the same. "Catches" names the planted
defects under which a scenario must fail. [promises.md](promises.md) maps the documents to these scenarios.
"""


def catalogue() -> str:
    listed = rows(Options()) + [
        {**row, "id": row["id"].partition(":")[0]} for row in rows(Options(check="share-driver"))
    ]
    parts = [HEAD]
    for folder, group in groupby(listed, lambda row: row["id"].partition("/")[0]):
        parts += [f"## {folder}\n", *map(_entry, group)]
    return "\n".join(parts)


def _entry(row: dict[str, Any]) -> str:
    facts = {
        "Promise": row["promise"],
        "Steps": "; ".join(step.rstrip(".") for step in row["steps"]),
        "Needs": ", ".join(row["needs"]),
        "Catches": "nothing: it is a control" if row["control"] else ", ".join(f"`{name}`" for name in row["catches"]),
    }
    return f"### `{row['id']}`\n\n{row['title']}.\n\n" + "".join(
        f"- {key}: {text}\n" for key, text in facts.items() if text
    )


def contents() -> dict[Path, str]:
    return {ROOT / "docs/catalogue.md": catalogue(), ROOT / "docs/component.schema.json": scaffold.schema()}


if __name__ == "__main__":
    for path, text in contents().items():
        if not path.exists() or path.read_text() != text:
            print(path)
