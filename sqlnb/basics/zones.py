"""Time zones, by the IANA names that every engine reads alike."""

import re
from typing import Any
from zoneinfo import ZoneInfo

from sqlnb.errors import Error

UTC = re.compile(r"(Etc/)?(UTC|UCT|GMT|Universal|Zulu|Greenwich)|Z", re.IGNORECASE)
WHOLE_HOURS = re.compile(r"(?:UTC|GMT)?([+-]\d\d?):00")
# PostgreSQL would read these as abbreviations, which have no summer time.
SYNONYMS = {"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}
SYNONYMS["EST"] = "Etc/GMT+5"  # which timezone_abbreviations can make Australian


def iana_name(zone: str) -> str | None:
    """The name of a zone, or of an offset such as +05:00. None if it has none."""
    if UTC.fullmatch(zone):
        return "UTC"
    if offset := WHOLE_HOURS.fullmatch(zone):
        hours = int(offset[1])
        zone = f"Etc/GMT{-hours:+d}" if hours else "UTC"  # these names count westward
    try:
        ZoneInfo(zone)
    except (LookupError, ValueError, OSError):
        return None
    return None if zone == "localtime" else SYNONYMS.get(zone, zone)


def check_zone(zone: Any) -> str:
    if not isinstance(zone, str) or (name := iana_name(zone)) is None:
        raise Error(f"time_zone must be an IANA name such as 'Europe/Paris' or 'UTC', not {zone!r}.")
    return name
