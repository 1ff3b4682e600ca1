"""Rows of ten mixed columns, about 116 bytes each as CSV."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg import types
from pyiceberg.schema import Schema

SCHEMA = Schema(
    types.NestedField(1, "order_id", types.LongType(), required=True),
    types.NestedField(2, "customer_id", types.IntegerType()),
    types.NestedField(3, "ordered_at", types.TimestampType()),
    types.NestedField(4, "ships_on", types.DateType()),
    types.NestedField(5, "amount", types.DecimalType(12, 2)),
    types.NestedField(6, "weight", types.DoubleType()),
    types.NestedField(7, "risk", types.DoubleType()),
    types.NestedField(8, "is_gift", types.BooleanType()),
    types.NestedField(9, "status", types.StringType()),
    types.NestedField(10, "address", types.StringType()),
)

STATUSES = ["new", "paid", "packed", "shipped", "delivered", "returned", "cancelled"]
SYLLABLES = "ash bel cor dun el fair glen hol kin lin mar nor oak pen ros sel thorn val wes mü".split()
STREETS = [f"{a}{b} {kind}".title() for a in SYLLABLES for b in SYLLABLES for kind in ("rd", "st", "lane", "way")]
# What follows the street, with its share of the rows. All but the first need quotes.
ENDINGS = {"": 0.92, ", flat 2": 0.04, ", rear": 0.03, ' "Oaks"': 0.009, "\nring twice": 0.001}

START_MICROS = 1_767_225_600_000_000  # 2026-01-01
MICROS_PER_ORDER = 2_000_000
MICROS_PER_DAY = 86_400_000_000


def orders(first: int, count: int, surcharge_cents: int = 0) -> pa.Table:
    """Return the same rows for the same first and count."""
    random = np.random.default_rng(first)

    def nulls(share: float) -> np.ndarray:
        return random.random(count) < share

    def pick(words: list[str], shares: list[float] | None = None) -> pa.Array:
        return pa.array(words).take(random.choice(len(words), count, p=shares))

    ids = np.arange(first, first + count)
    times = START_MICROS + ids * MICROS_PER_ORDER + random.integers(MICROS_PER_ORDER, size=count)
    cents = random.lognormal(8.7, 1.2, count).astype(np.int64) + surcharge_cents
    numbers = pa.array(random.integers(1, 2000, count), mask=nulls(0.03)).cast(pa.string())
    columns = [
        pa.array(ids),
        pa.array(random.integers(1, 2_000_000, count, dtype=np.int32), mask=nulls(0.01)),
        pa.array(times, pa.timestamp("us")),
        pa.array((times // MICROS_PER_DAY + random.integers(8, size=count)).astype(np.int32), pa.date32(), mask=nulls(0.05)),
        pa.array(cents).cast(pa.decimal128(19, 0)).view(pa.decimal128(12, 2)),
        pa.array(random.gamma(2, 3, count).round(2), mask=nulls(0.02)),
        pa.array(random.random(count)),
        pa.array(random.random(count) < 0.2),
        pick(STATUSES, [0.05, 0.1, 0.05, 0.2, 0.5, 0.05, 0.05]),
        pc.binary_join_element_wise(numbers, " ", pick(STREETS), pick(list(ENDINGS), list(ENDINGS.values())), ""),
    ]
    return pa.table(columns, names=SCHEMA.column_names)
