"""The best products, stores and regions, for ranges of days that are known beforehand.

A ranking cannot be put together from those of single days, and a million products do not fit in a
page. So each range that the page offers is ranked here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from daybook.days import DayRange
from daybook.report.figures import Marts


@dataclass(frozen=True)
class Subject:
    table: str
    columns: tuple[str, ...]
    key: str
    name: str


PRODUCTS = Subject(
    "daily_product_sales",
    ("product_id", "product_name"),
    key="coalesce(product_id::varchar, product_name)",
    name="product_name",
)
STORES = Subject("daily_store_sales", ("store",), key="store::varchar", name="store")
REGIONS = Subject("daily_store_sales", ("region",), key="region::varchar", name="region")

# By currency, and then for each range: names with their net sales, the best first.
Rankings = dict[str, list[list[tuple[str, str]]]]


def rank(marts: Marts, subject: Subject, ranges: Sequence[DayRange], top: int) -> Rankings:
    """Empty if no row names its subject."""
    table, key = subject.table, subject.key
    if not marts.has(table, "sales_date", "net_sales", *subject.columns):
        return {}

    def ranked(number: int, days: DayRange) -> str:
        return f"""
            select {number} as range, currency, unnest(max_by((key, total), total, {top})) as best
            from (
                select {marts.currency(table)} as currency, {key} as key, sum(net_sales) as total
                from {table} where {_within(days)} and key is not null group by 1, 2
            )
            group by currency
        """

    found = marts.db.execute(f"""
        with winners as materialized (
            select range, currency, best[1] as key, best[2] as total
            from ({" union all ".join(ranked(*each) for each in enumerate(ranges))})
        ),
        names as (
            select {key} as key, arg_max({subject.name}, sales_date) as name from {table}
            where {_within(max(ranges, key=len))} and {key} in (select key from winners) group by 1
        )
        select currency, range, coalesce(name::varchar, key), total::decimal(38, 6)::varchar
        from winners join names using (key) order by total desc, key
    """).fetchall()
    rankings: Rankings = {currency: [[] for _ in ranges] for currency in {row[0] for row in found}}
    for currency, number, name, total in found:
        rankings[currency][number].append((name, total))
    return rankings


def _within(days: DayRange) -> str:
    return f"sales_date >= date '{days.start}' and sales_date < date '{days.end}'"
