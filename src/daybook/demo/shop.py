"""A made-up tea and coffee shop. A day's rows depend on its date alone, so reruns agree."""

import csv
import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import NamedTuple


class Product(NamedTuple):
    id: str
    name: str
    category: str
    price: Decimal


PRODUCTS = [
    Product("C-101", "House espresso, 250 g", "Coffee", Decimal("8.50")),
    Product("C-102", "Ethiopian filter, 250 g", "Coffee", Decimal("11.00")),
    Product("T-201", "Breakfast blend, 100 g", "Tea", Decimal("5.75")),
    Product("S-401", "Almond biscotti", "Treats", Decimal("3.95")),
    Product("C-103", "Decaf, 250 g", "Coffee", Decimal("9.25")),
    Product("T-202", "Sencha, 80 g", "Tea", Decimal("7.40")),
    Product("S-402", "Dark chocolate, 70 g", "Treats", Decimal("4.20")),
    Product("E-301", "Paper filters", "Equipment", Decimal("4.99")),
    Product("E-302", "Stoneware mug", "Equipment", Decimal("14.00")),
    Product("E-303", "Glass teapot", "Equipment", Decimal("26.50")),
    Product("E-304", "Hand grinder", "Equipment", Decimal("49.00")),
]
# Each store's region, orders on an average day, and opening hours.
STORES = {
    "Web": ("Online", 60, (0, 24)),
    "Leeds": ("North", 45, (9, 18)),
    "Bristol": ("South", 35, (9, 18)),
}
_MONDAY_TO_SUNDAY = (0.8, 0.85, 0.9, 1.0, 1.2, 1.5, 0.75)


def sales(day: date) -> Iterator[dict[str, object]]:
    random = Random(f"sales {day}")
    popularity = [1 / rank for rank in range(2, len(PRODUCTS) + 2)]
    for store, (region, orders, hours) in STORES.items():
        for number in range(round(orders * _busyness(day, random))):
            sign = -1 if random.random() < 0.04 else 1
            is_known = store == "Web" or random.random() < 0.6
            order = {
                "sold_at": _moment(day, hours, random),
                "store": store,
                "region": region,
                "order_id": f"{day:%y%m%d}-{number:03}",
                "customer_id": _customer(day, random) if is_known else "",
                "status": "cancelled" if random.random() < 0.02 else "paid",
            }
            rate = Decimal("0.1") if random.random() < 0.15 else Decimal(0)
            for product in random.choices(PRODUCTS, popularity, k=random.choice((1, 1, 2, 2, 3))):
                quantity = random.choice((1, 1, 1, 2, 3))
                yield order | {
                    "product_id": product.id,
                    "product_name": product.name,
                    "category": product.category,
                    "quantity": sign * quantity,
                    "unit_price": product.price,
                    "discount": round(quantity * product.price * rate, 2),
                }


def events(day: date) -> Iterator[dict[str, str]]:
    random = Random(f"events {day}")
    for visit in range(round(150 * _busyness(day, random))):
        user, moment = _customer(day, random), _moment(day, (0, 23), random)
        for step, name in enumerate(("view", "add_to_basket", "checkout")[: random.randint(1, 3)]):
            yield {
                "event_id": f"{day:%y%m%d}-{visit}-{step}",
                "occurred_at": (moment + timedelta(minutes=2 * step)).isoformat(),
                "user_id": user,
                "event_name": name,
            }


def write_day(inbox: Path, day: date) -> None:
    """A file that is there stays, so that the demo keeps what a user has edited."""
    path = inbox / f"demo_shop/{day}.csv"
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = sorted(sales(day), key=lambda row: str(row["sold_at"]))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _busyness(day: date, random: Random) -> float:
    season = 1 + 0.2 * math.cos((day.timetuple().tm_yday - 350) / 365 * 2 * math.pi)
    return _MONDAY_TO_SUNDAY[day.weekday()] * season * random.uniform(0.9, 1.1)


def _customer(day: date, random: Random) -> str:
    """New ids appear every day, and recent ones come back more often than old ones."""
    newest = (day - date(2020, 1, 1)).days * 25
    return f"C{newest - int(random.expovariate(1 / 600)):06}"


def _moment(day: date, hours: tuple[int, int], random: Random) -> datetime:
    seconds = int(random.triangular(hours[0] * 3600, hours[1] * 3600 - 1))
    return datetime.combine(day, time(0)) + timedelta(seconds=seconds)
