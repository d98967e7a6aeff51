"""What a module or function says, in a form that no comment, layout or version of Python alters."""

import ast
import linecache
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from types import CodeType
from typing import Any

_WITHOUT_EFFECT = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}


def plain(node: Any) -> Any:
    """A syntax tree as JSON values. Empty fields are left out, since each Python adds some.

    >>> plain(ast.parse("-x  # the opposite").body[0].value)
    ['UnaryOp', {'op': ['USub', {}], 'operand': ['Name', {'id': 'x'}]}]
    """
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, list):
        return [plain(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _WITHOUT_EFFECT}
    if isinstance(node, ast.JoinedStr):
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    return [type(node).__name__, {name: plain(value) for name, value in fields.items() if value}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    """The names that may be modules which the code imports, also inside its functions.

    >>> list(imports(ast.parse("import a.b; from .tools import c"), "mine"))
    ['a.b', 'mine.tools', 'mine.tools.c']
    """
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                with suppress(ImportError):  # a relative import outside any package
                    parent = resolve_name("." * level + (module or ""), package)
                    yield parent
                    yield from (f"{parent}.{alias.name}" for alias in names)
            case ast.Call(func=called, args=[ast.Constant(value=str(name))]):
                if ast.unparse(called).endswith("import_module"):
                    yield name


def definition(code: CodeType) -> ast.AST | None:
    """A function's syntax, from its file or notebook cell. None if Python has not kept that."""
    linecache.checkcache(code.co_filename)
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first_line = min(part.lineno for part in (node, *node.decorator_list))
            if (node.name, first_line) == (code.co_name, code.co_firstlineno):
                return node
        elif isinstance(node, ast.Lambda) and _is_lambda_of(node, code):
            return node
    return None


def _is_lambda_of(node: ast.Lambda, code: CodeType) -> bool:
    """Lambdas have no names and may share a line, so they are told apart by their columns."""
    if (code.co_name, code.co_firstlineno) != ("<lambda>", node.lineno):
        return False
    body = node.body
    return (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset) in set(
        code.co_positions()
    )


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function, class and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


def compiled_form(constant: Any) -> Any:
    """What stands for a function that has no source. It differs between versions of Python."""
    if isinstance(constant, CodeType):
        constants = [compiled_form(each) for each in constant.co_consts]
        return [constant.co_code.hex(), constant.co_names, constants]
    if isinstance(constant, frozenset):
        return sorted(map(repr, constant))
    return repr(constant)
