"""Stands in for a shop's own system: `lookup NUMBER` and `refund NUMBER AMOUNT`."""

import json
import sys
from pathlib import Path

ORDERS = {"881": ("kettle", 39.0), "882": ("stand mixer", 349.0)}


def main(action: str, number: str, amount: str = "0") -> None:
    if number not in ORDERS:
        sys.exit(f"There is no order {number}.")
    item, total = ORDERS[number]
    if action == "lookup":
        print(json.dumps({"number": int(number), "item": item, "total": total}))
        return
    with Path("refunds.log").open("a", encoding="utf-8") as log:
        print(number, amount, file=log)
    print(f"Refunded {amount} for order {number}.")


main(*sys.argv[1:])
