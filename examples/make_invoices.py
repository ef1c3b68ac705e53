"""Write invoices.csv, the tutorial's synthetic table: each customer's monthly invoices, and which were paid late.

Each customer has a habit of paying late or on time that no column shows, so a model can score well just by remembering
customers. They join and leave all through the two years. The last month's invoices are still open, and have no label.
"""

import csv
import math
import random
from datetime import date
from pathlib import Path

CUSTOMERS, MONTHS = 400, 24
COLUMNS = ["invoice_id", "customer_id", "issued_on", "plan", "pays_by", "region", "amount", "disputes", "paid_late"]
FEES = {"basic": 30, "plus": 60, "premium": 110}
RISKS = {"debit": -1.5, "card": 0.0, "transfer": 1.0}  # in log-odds


def invoices():
    draw, rows = random.Random(1), []
    for customer in range(1, CUSTOMERS + 1):
        plan, pays_by = draw.choice(list(FEES)), draw.choice(list(RISKS))
        region = draw.choice(["north", "south", "east", "west"])  # says nothing
        habit, day, first = draw.gauss(0, 2.2), draw.randint(1, 28), draw.randint(-5, MONTHS - 1)
        for month in range(max(first, 0), min(first + draw.randint(4, 11), MONTHS)):
            amount = round(FEES[plan] * draw.lognormvariate(0, 0.35))
            disputes = draw.choices([0, 1, 2], [78, 16, 6])[0]
            log_odds = -2.4 + habit + RISKS[pays_by] + 1.4 * math.log(amount / 60) + 1.5 * disputes
            late = draw.random() < 1 / (1 + math.exp(-log_odds))
            label = "" if month == MONTHS - 1 else str(late).lower()
            issued_on = date(2024 + month // 12, month % 12 + 1, day)
            rows.append([issued_on, f"C{customer:03}", plan, pays_by, region, amount, disputes, label])
    return [[number, customer, day, *rest] for number, (day, customer, *rest) in enumerate(sorted(rows), 1)]


def write(path):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *invoices()])


if __name__ == "__main__":
    write(Path(__file__).with_name("invoices.csv"))
