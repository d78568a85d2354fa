"""The English words for numbers, dates and money."""

ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
BELOW_100 = ("zero", *ONES, *TEENS, *(f"{ten} {one}".strip() for ten in TENS for one in ("", *ONES)))
SCALES = {"million": 10**6, "thousand": 1000}
REPEATS = {"double": 2, "triple": 3, "treble": 3}
_FIRSTS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
DAYS = (
    *_FIRSTS, "tenth", "eleventh", "twelfth", *(f"{teen}th" for teen in TEENS[3:]),
    "twentieth", *(f"twenty {first}" for first in _FIRSTS), "thirtieth", "thirty first",
)  # fmt: skip
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NEAR_DAYS = {
    "today": 0, "tomorrow": 1, "the day after tomorrow": 2, "day after tomorrow": 2,
    "yesterday": -1, "the day before yesterday": -2,
}  # fmt: skip
# By ISO 4217 code: one and many of the unit, then of its hundredth.
CURRENCIES = {
    "USD": ("dollar", "dollars", "cent", "cents"),
    "EUR": ("euro", "euros", "cent", "cents"),
    "GBP": ("pound", "pounds", "penny", "pence"),
}
SLANG = {"buck": "dollar", "bucks": "dollars", "quid": "pounds", "p": "pence"}
WORTH = {
    **{word: value for value, word in enumerate(BELOW_100)},
    **{word: value for value, word in enumerate(DAYS, 1)},
    "oh": 0,
    "a": 1,
    "quarter": 15,
    "half": 30,
    "noon": 12,
    "midday": 12,
    "midnight": 12,
}
