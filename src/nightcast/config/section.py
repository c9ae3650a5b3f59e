"""The base of every section of a job file."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PrivateAttr, model_validator
from pydantic_core import to_jsonable_python

from nightcast.config.variables import has_variables
from nightcast.errors import suggest


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, dict):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in value:
                if key not in keys:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), keys)}")
        return value


class StoredSection(Section):
    """A section that is stored and logged, and so remembers where its file had a `${VAR}`."""

    _written: Any = PrivateAttr(None)
    _loaded: Any = PrivateAttr(None)

    def written_as(self, written: Any) -> Self:
        """`written` is what this was validated from, before its variables were expanded."""
        if not has_variables(written):
            return self
        section = self.model_copy()
        section._written, section._loaded = to_jsonable_python(written), self._values()
        return section

    def document(self) -> dict[str, Any]:
        """As a job file would state it, with each `${VAR}` in place of its value."""
        return dict(_with_variables(self._values(), self._loaded, self._written))

    def _values(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)


def _with_variables(value: Any, loaded: Any, written: Any) -> Any:
    """`value`, as it was `written` wherever that has a variable and it is still as `loaded`."""
    if not has_variables(written):
        return value
    if all(isinstance(each, dict) for each in (value, loaded, written)):
        return {k: _with_variables(v, loaded.get(k), written.get(k)) for k, v in value.items()}
    if isinstance(value, list) and isinstance(loaded, list) and value != loaded:
        pairs = list(zip(loaded, _listed(written), strict=False))
        return [next((text for old, text in pairs if old == item), item) for item in value]
    return written if value == loaded else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Names = Annotated[
    tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | tuple[str, ...])
]
"""One name or a list of them."""
