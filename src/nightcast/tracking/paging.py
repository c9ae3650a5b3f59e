"""MLflow answers a search with one page of results."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

Found = TypeVar("Found", covariant=True)
_PAGE = 1000
"""The most that every kind of store and search accepts."""


class _Page(Protocol[Found]):
    token: Any

    def __iter__(self) -> Iterator[Found]: ...


def all_pages(search: Callable[..., _Page[Found]], *arguments: Any) -> Iterator[Found]:
    """Pages are by position, so change nothing that it finds until it is exhausted."""
    token = None
    while True:
        yield from (page := search(*arguments, max_results=_PAGE, page_token=token))
        if not (token := page.token):
            return
