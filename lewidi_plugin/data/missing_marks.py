"""What programs and people write where there is no value."""

import re
from collections.abc import Collection

from lewidi_plugin.data.names import as_number

#: How pandas, R and databases write an empty cell. "Nan" is a name.
BLANKS = frozenset({"NaN", "nan", "NAN", "-nan", "<NA>", "NaT", "\\N"})

_SPREADSHEET_ERRORS = """
    #N/A #NA #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED!
    #CONNECT! #BUSY! #UNKNOWN! #GETTING_DATA #NV #WERT! #BEZUG! #ZAHL! #VALEUR! #NOM? #NOMBRE!
    #N/D #¡DIV/0! #¡VALOR! #¡REF! #¡NUM! #¿NOMBRE? #VALOR! #VALORE! #RIF! #NOME? #N/B #DEEL/0!
    #WAARDE! #VERW! #NAAM? #Н/Д #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО!
"""  # noqa: RUF001

#: Nobody means one of these as a label, an item or a person.
MARKS = BLANKS.union(
    _SPREADSHEET_ERRORS.split(),
    _SPREADSHEET_ERRORS.lower().split(),
    (f"Err:{code}" for code in range(501, 541)),
)

# The last two are a column that was too narrow, and a spreadsheet's error in another language.
_DOUBTFUL = re.compile(r"(?i:n[/.]?a\.?|null)|[-–—]+|[?.]|###+|#[^\s#a-z]+[!?]")


def doubtful_marks(labels: Collection[str]) -> list[str]:
    """Those such as NA or a dash, which can stand for no answer or be meant."""
    marks = [label for label in labels if _DOUBTFUL.fullmatch(label)]
    if "+" in labels:
        return [mark for mark in marks if mark.strip("-–")]
    # Among words, None is a usual label.
    if "None" in labels and len(labels) > 2 and are_numbers(set(labels) - {"None", *marks}):
        marks.append("None")
    return marks


def marks_among(labels: Collection[str]) -> set[str]:
    """Those that stand for no answer. Among numbers, the doubtful ones do too."""
    others = set(labels) - MARKS
    # On a scale, None can as well be its zero.
    doubtful = set(doubtful_marks(others)) - {"None"}
    sure = set(labels) - others
    return sure | doubtful if are_numbers(others - doubtful) else sure


def are_numbers(labels: Collection[str]) -> bool:
    return all(as_number(label) is not None for label in labels)
