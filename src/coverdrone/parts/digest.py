"""Tell whether a part's code has changed, whatever has happened to comments, layout and the file's other parts."""

import ast
import hashlib

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


class Outline:
    """A file's top-level statements, but for imports and the block that runs it as a program."""

    def __init__(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
                del node.body[0]
        self._statements = [each for each in tree.body if not _is_aside(each)]
        self._origins = {
            alias.asname or alias.name.partition(".")[0]: f"{getattr(each, 'module', '')}.{alias.name}"
            for each in tree.body
            if isinstance(each, ast.Import | ast.ImportFrom)
            for alias in each.names
        }
        self._bound = {name for each in self._statements for name in _names_bound(each)}

    def defines(self, name: str) -> bool:
        return name in self._bound

    def line(self, name: str) -> int:
        return next((each.lineno for each in reversed(self._statements) if name in _names_bound(each)), 1)

    def digest(self, name: str) -> str:
        """Of the statements that make that name, and of those that make or import whatever they use."""
        names: set[str] = set()
        reached = {name}
        while reached != names:
            names = reached
            needed = [each for each in self._statements if self._may_change(each) & names]
            reached = names.union(*map(_names_used, needed))
        origins = sorted(self._origins[name] for name in names & self._origins.keys())
        return hashlib.sha256("\n".join([*origins, *map(ast.unparse, needed)]).encode()).hexdigest()[:16]

    def _may_change(self, statement: ast.stmt) -> set[str]:
        """A plain assignment or definition changes what it binds. Anything else may change whatever it mentions."""
        if isinstance(statement, _DEFINITIONS) or _is_plain_assignment(statement):
            return _names_bound(statement)
        return _names_bound(statement) | _names_used(statement) & self._bound


def _is_aside(statement: ast.stmt) -> bool:
    is_program = isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
    return is_program or isinstance(statement, ast.Import | ast.ImportFrom)


def _is_plain_assignment(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and all(isinstance(each, ast.Name) for each in statement.targets)


def _names_used(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _names_bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    nodes = list(ast.walk(statement))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.name for node in nodes if isinstance(node, _DEFINITIONS)}
