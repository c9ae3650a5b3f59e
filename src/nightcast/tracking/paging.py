"""MLflow answers a search with one page of results."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from mlflow.store.entities.paged_list import PagedList

Found = TypeVar("Found")
_PAGE = 1000
"""The most that every kind of store and search accepts."""


def all_pages(search: Callable[..., "PagedList[Found]"], *arguments: Any) -> Iterator[Found]:
    """Pages are by position, so change nothing that it finds until it is exhausted."""
    token = None
    while True:
        yield from (page := search(*arguments, max_results=_PAGE, page_token=token))
        if not (token := page.token):
            return
