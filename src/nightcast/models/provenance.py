"""Which code and libraries a model's forecasts depend on."""

import ast
import hashlib
import inspect
import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from nightcast.config.model import ModelSpec
from nightcast.models.catalog import MODELS
from nightcast.models.ensemble import members_of
from nightcast.models.pretrained.model import WEIGHTS

_LIBRARIES = ("holidays", "numpy", "pandas", "scikit-learn", "scipy", "xgboost", "xgboost-cpu")
_LIBRARIES_OF = {"chronos": ("chronos-forecasting", "torch", "transformers")}
_MODELLING_CODE = (
    "backtesting/*.py",
    "features/*.py",
    "models/**/*.py",
    "totals/*.py",
    "fitted*.py",
)
_PACKAGE = Path(__file__).parents[1]


def library_versions(spec: ModelSpec) -> dict[str, str]:
    names = [*_LIBRARIES, *(name for m in members_of(spec) for name in _libraries_of(m.model))]
    return {name: version for name in names if (version := _installed(name))}


def code_versions(spec: ModelSpec) -> dict[str, str]:
    """The libraries, nightcast's release, and a digest of the code that moves between releases."""
    digests = [_own_digest(), *(_digest_of(member.model) for member in members_of(spec))]
    code = hashlib.sha256("".join(digests).encode()).hexdigest()[:12]
    return {"nightcast": _installed("nightcast"), "code": code} | library_versions(spec)


@cache
def _installed(name: str) -> str:
    return next((found.version for found in metadata.distributions(name=name)), "")


@cache
def _libraries_of(model: str) -> tuple[str, ...]:
    if model in MODELS:
        return _LIBRARIES_OF.get(model, ())
    return tuple(metadata.packages_distributions().get(model.partition(".")[0], ()))


@cache
def _own_digest() -> str:
    code = _digest(file for pattern in _MODELLING_CODE for file in sorted(_PACKAGE.glob(pattern)))
    return code + hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()


def _digest_of(model: str) -> str:
    """Of a model's own file, where it is not part of nightcast's modelling code."""
    path = MODELS[model].path if model in MODELS else model
    if model in MODELS and not path.startswith("nightcast.studies"):
        return ""
    try:
        return _digest([Path(inspect.getfile(pkgutil.resolve_name(path)))])
    except (OSError, TypeError, SyntaxError, ValueError):  # Compiled, or typed into a notebook.
        return ""


def _digest(files: Iterable[Path]) -> str:
    """Of the syntax, so that comments, docstrings and layout do not count."""
    digest = hashlib.sha256()
    for file in files:
        tree = _WithoutDocstrings().visit(ast.parse(file.read_bytes()))
        digest.update(ast.dump(tree, annotate_fields=False).encode())
    return digest.hexdigest()


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
