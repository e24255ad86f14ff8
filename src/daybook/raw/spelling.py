"""What a value alone cannot settle: whether 03/04 is in March, and whether 1,234 is a thousand."""

from collections.abc import Iterable
from dataclasses import dataclass

from daybook.errors import InputError


@dataclass(frozen=True)
class Spelling:
    """What is known about how a file, or a source, writes its values. Sets, as files can differ."""

    orders: frozenset[str] = frozenset()
    """Of day, month and year: "dmy", "mdy" or "ymd"."""
    decimals: frozenset[str] = frozenset()
    currency_signs: frozenset[str] = frozenset()
    has_times: bool = False
    """Some timestamp is not at midnight, so those that are do not stand for whole days."""

    @classmethod
    def of_all(cls, spellings: Iterable["Spelling"]) -> "Spelling":
        distinct = set(spellings)
        return cls(
            frozenset(order for spelling in distinct for order in spelling.orders),
            frozenset(mark for spelling in distinct for mark in spelling.decimals),
            frozenset(sign for spelling in distinct for sign in spelling.currency_signs),
            any(spelling.has_times for spelling in distinct),
        )


class UnsettledError(InputError):
    """A file is ambiguous by itself. Another file of the source may yet settle it."""
