"""A scenario's steps, read from its source without running it."""

import ast
import inspect
import textwrap

import pytest


def steps_of(item: pytest.Item) -> list[str]:
    if not isinstance(item, pytest.Function):
        return []
    calls = [
        node
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(item.function))))
        if isinstance(node, ast.Call)
    ]
    titles = []
    for call in sorted(calls, key=lambda call: call.lineno):
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("step", "stricter", "rule") and call.args:
            parts = call.args[0].values if isinstance(call.args[0], ast.JoinedStr) else call.args[:1]
            title = "".join(str(part.value) if isinstance(part, ast.Constant) else "..." for part in parts)
            titles += [title + " (stricter)" * (call.func.attr == "stricter")] * (title != "...")
    return titles
