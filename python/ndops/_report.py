"""The report of `ndops report`, on files, arrays or a PyTorch model."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from ndops import _native
from ndops._arrays import view
from ndops._ops import share_of

Path: TypeAlias = str | os.PathLike[str]
Globs: TypeAlias = str | Iterable[str]


class Report:
    """What `report` found. It prints as the command's table, and shows as its page in a notebook.

    `zero_fraction` is the share of zeros among all the selected elements. `passed` is whether the
    command would exit with 0, and `messages` are what it would write to standard error. Only
    `report` makes one.
    """

    def __init__(self, findings: tuple[object, bool, float, tuple[str, ...]]) -> None:
        self._handle, self.passed, self.zero_fraction, self.messages = findings

    def __repr__(self) -> str:
        table = _native.write_report(self._handle, "table")
        return "\n".join((table.rstrip("\n"), *self.messages))

    def _repr_html_(self) -> str:
        import html

        # A frame keeps the page's styles and script apart from the notebook's.
        page = html.escape(_native.write_report(self._handle, "page"))
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def to_dict(self) -> dict[str, Any]:
        """What `ndops report --json` prints."""
        import json

        return dict(json.loads(_native.write_report(self._handle, "json")))

    def save_html(self, path: Path) -> None:
        """Writes the page with heat maps, whole or not at all. It will not overwrite a model."""
        _native.save_page(self._handle, os.fspath(path))


def flags_of(**settings: Any) -> tuple[str, ...]:
    """The command's flags. None and False leave one out, and several globs repeat it."""
    flags = []
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if name in ("include", "exclude"):
            flags += [f"{flag}={glob}" for glob in ([value] if isinstance(value, str) else value)]
        elif value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            flags.append(
                f"{flag}={':'.join(map(str, value)) if isinstance(value, tuple | list) else value}"
            )
    return tuple(flags)


def view_named(name: object, x: Any) -> _native.Array:
    try:
        return view(x)
    except TypeError as error:
        raise TypeError(
            f"{name!r}, of type {type(x).__name__}, cannot be counted: {error}"
        ) from None


def report(
    source: Path | Iterable[Path] | Mapping[str, Any] | Any,
    *,
    include: Globs = (),
    exclude: Globs = (),
    weights: bool = False,
    all: bool = False,
    threshold: float = 0.0,
    nm: tuple[int, int] | str = (2, 4),
    nm_axis: int | Literal["flat"] | None = None,
    min_sparsity: float | None = None,
    max_sparsity: float | None = None,
    each: bool = False,
    require_nm: bool = False,
) -> Report:
    """The zeros of every tensor in a path or several, a mapping of arrays, or a `torch.nn.Module`.

    The keywords are the flags of `ndops report`. A gate that fails raises nothing: see `passed`.

    >>> found = report({"fc.weight": [[0, 1.5, 0, 2], [0, 0, 0, 0]]}, require_nm=True)
    >>> found.zero_fraction, found.passed, found.to_dict()["tensors"][0]["zero_rows"]
    (0.75, True, 1)
    """
    flags = flags_of(
        include=include,
        exclude=exclude,
        weights=bool(weights),
        all=bool(all),
        threshold=float(threshold),
        nm=nm,
        nm_axis=nm_axis,
        min_sparsity=None if min_sparsity is None else share_of(min_sparsity),
        max_sparsity=None if max_sparsity is None else share_of(max_sparsity),
        each=bool(each),
        require_nm=bool(require_nm),
        page=True,
    )
    torch = sys.modules.get("torch")
    if torch and isinstance(source, torch.nn.Module):
        from ndops.torch._layers import layers_of, state_of

        return Report(_native.report_on_arrays(state_of(source), layers_of(source), flags))
    if isinstance(source, Mapping):
        named = tuple((str(name), view_named(name, x)) for name, x in source.items())
        return Report(_native.report_on_arrays(named, None, flags))
    if hasattr(source, "shape"):
        raise TypeError("a report needs a name for each array, as in report({'weight': x})")
    paths = [source] if isinstance(source, str | bytes | os.PathLike) else source
    return Report(_native.report_on_paths(tuple(map(os.fsdecode, paths)), flags))
