"""What is stored compressed, and how the fields and rows that once held it still give it to a program."""

from collections.abc import Collection
from functools import cache, partial
from importlib import import_module
from typing import Any

from django.db import models
from django.db.models.lookups import Exact, In
from django.db.models.query_utils import DeferredAttribute
from django.db.models.sql import Query
from django.utils.module_loading import import_string

from aisoc.tenancy.models import Owned


class Pack(Owned):
    """Many ledgers compressed together. See triage.store.packs. A trigger refuses every UPDATE."""

    data = models.BinaryField()


class _AskingForEntries(Query):
    def get_compiler(self, *arguments: Any, **options: Any) -> Any:
        self.unpack()
        return super().get_compiler(*arguments, **options)

    def unpack(self) -> None:
        """The ledgers of the investigations that it names, or else all."""
        named = None
        for term in self.where.children if self.where.connector == "AND" and not self.where.negated else ():
            if isinstance(term, Exact | In) and getattr(term.lhs, "target", None) is self._investigation:
                values = term.rhs if isinstance(term.rhs, list | tuple | set) else [term.rhs]
                if all(isinstance(value, int) for value in values):
                    named = values
        import_string("triage.store.ledgers.unpack")(named)

    @property
    def _investigation(self) -> object:
        return self.get_meta().get_field("investigation")


class UnpackedEntries(models.QuerySet[Any]):
    """Turns the packed ledgers that a query could reach into rows before it runs."""

    def __init__(self, model: Any = None, query: Any = None, using: Any = None, hints: Any = None) -> None:
        super().__init__(model, query or _AskingForEntries(model), using, hints)

    def delete(self) -> tuple[int, dict[str, int]]:
        self.query.unpack()  # type: ignore[attr-defined]
        return super().delete()

    delete.queryset_only = True  # type: ignore[attr-defined]

    def update(self, **changes: Any) -> int:
        self.query.unpack()  # type: ignore[attr-defined]
        return super().update(**changes)


class _FromPack(DeferredAttribute):
    def __get__(self, instance: Any, owner: Any = None) -> Any:
        text = super().__get__(instance, owner)
        if instance is None or text or not instance.pack_id:
            return text
        return import_string("triage.store.stories.entries_as_text")(instance)

    def __set__(self, instance: Any, text: str) -> None:
        instance.__dict__[self.field.attname] = text


class EntriesField(models.TextField):
    """Empty in the database if the ledger is in a pack, from which it is then read."""

    descriptor_class = _FromPack

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.TextField", arguments, options


class Dictionary(Owned):
    """Samples against which short documents are compressed. See triage.store.dictionaries."""

    key = models.BigIntegerField(unique=True)  # a hash of its tenant and content
    period = models.IntegerField()  # of the wall clock, in which it is written with
    topic = models.BigIntegerField()
    samples = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "period", "topic"])]


@cache
def _dictionaries() -> Any:
    return import_module("triage.store.dictionaries")


def _after_writing_out(field: object, make: Any, *arguments: Any) -> Any:
    _dictionaries().write_out(field)
    return make(*arguments)


def _in_full(field: object, lookup: Any) -> Any:
    """It writes the column out once a query uses it. Type checkers and forms ask for lookups too."""
    if lookup is None or lookup.lookup_name == "isnull":
        return lookup
    return type(
        lookup.__name__, (lookup,), {"__new__": lambda _, *given: _after_writing_out(field, lookup, *given)}
    )


class CompressedJSON(models.JSONField):
    """Gives its whole value, though the database may see only the keys in `plain`, and the rest compressed.

    A program that filters by anything else has the column written out in full first.
    """

    def __init__(self, *arguments: Any, plain: Collection[str] = (), **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.plain = plain

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return _dictionaries().whole(super().from_db_value(value, expression, connection))

    def get_lookup(self, name: str) -> Any:
        return _in_full(self, super().get_lookup(name))

    def get_transform(self, name: str) -> Any:
        transform = super().get_transform(name)
        return transform if name in self.plain else partial(_after_writing_out, self, transform)

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options


class CompressedText(models.TextField):
    """As `CompressedJSON`, with nothing that the database sees."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return _dictionaries().text(value)

    def get_lookup(self, name: str) -> Any:
        return _in_full(self, super().get_lookup(name))

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.TextField", arguments, options
