"""Numbers as people and models write them: 1,234.50, 1.234,50, -£40, 2 1/2, 3e5, 25% and 1.5 million."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

_SCALES: dict[str, Fraction | int] = {
    **dict.fromkeys(("%", "percent", "per cent"), Fraction(1, 100)),
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_CURRENCY = r"(?:[A-Z]{0,3}[$£€¥₹₩₽]|USD|EUR|GBP)"
NUMBER = re.compile(
    rf"""(?P<minus>(?<![A-Za-z\d)%-])-(?:{_CURRENCY}\ ?)?  # not the dash of 3-4
                 |\b[Nn]egative\ {_CURRENCY}?|(?<!\d\ )\b[Mm]inus\ {_CURRENCY}?)?
        (?:(?P<whole>\d{{1,30}})\ (?=\d{{1,2}}/\d))?
        (?:(?P<european>[1-9]\d{{0,2}}(?:\.\d{{3}}){{1,30}},\d{{1,100}}
                       |[1-9]\d{{0,2}}(?:\.\d{{3}}){{2,30}}(?!\.?\d)
                       |[1-9]\d{{0,2}}(?:\ \d{{3}}){{1,30}},\d{{1,100}}
                       |(?<!\d,)(?:0,\d{{1,100}}|\d{{1,100}},(?:\d{{1,2}}|\d{{4,100}}))(?![.,]?\d))
          |(?P<digits>(?:\d{{1,3}}(?:,\d{{2}}){{0,9}}(?:,\d{{3}}){{1,30}}(?!\d)
                        |[1-9]\d{{0,2}}(?:[\ ']\d{{3}}){{1,30}}(?!,?\d)
                        |\d{{1,100}})(?:\.\d{{1,100}})?
                     |(?<![\w.])\.\d{{1,100}}))
        (?:[eE](?P<exponent>[-+]?\d{{1,3}})(?!\d)
          |\ ?[x*\u00d7·]\ ?10\^[{{(]?(?P<power>[-+]?\d{{1,3}})(?!\d)[}})]?)?
        (?:/(?P<denominator>[1-9]\d{{0,100}})(?!\.?\d))?
        (?:\ ?(?P<scale>%|(?:per\ ?cent|dozen|hundred|thousand|million|billion|trillion)\b))?""",
    re.X,
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
# Each takes away a way of writing that changes no value.
_REWRITES = [
    (r"\\[,! ](?=\d{3})|\\!", ""),
    (r"\{,\}", ","),
    (r"\\(?:text\w{0,2}|math(?:rm|bf)|mbox)\{([^{}]*)\}", r" \1 "),
    (
        r"\\(?:left|right|displaystyle|(?:begin|end)\{(?:align|equation)\w*\*?\})(?![a-z])|\^\{?\\circ\}?|&(?==)",
        "",
    ),
    (r"\\[,;: ]|\\q?quad|~", " "),
    (r"\\(?:times|cdot)(?= ?10\^)", "\u00d7"),
    (r"\\%", "%"),
    (r"\\(?:\$|pounds|euro)", "£"),  # a dollar sign could be taken for the start of a formula
    (
        r"(?<=\d)( {0,3}(?:[a-z]{1,2}/)?(?:[cdkm]?m|ft|in|yd|mi|s|units?)) ?(?:\^\{?[23]\}?|(?<=m)[23]\b)",
        r"\1",
    ),
    (r"(?<=\d) ?(?=\\[dt]?frac\{\d+\}\{\d+\})", " "),
    (r"\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))(?! ?(?:\\[a-z]|[\^(]|[a-z]\b))", r"\1\2/\3\4"),
    (r"(?<=\d)  +(?=[a-z])", " "),
    (r"(?<=\d) / (?=\d)", "/"),
    # Without a currency, K and M are units, and 2k may be algebra.
    (r"([$£€]\d[\d.,]*(?=[kK])|\d[\d.]{1,9}(?=k))[kK]\b(?! ?[-+*/^=])", r"\1 thousand"),
    (r"([$£€]\d[\d.,]*)[mM]\b(?! ?[-+*/^=$])", r"\1 million"),
    (r"([$£€]\d[\d.,]*)(?:B|bn)\b(?! ?[-+*/^=$])", r"\1 billion"),
]


@dataclass(frozen=True)
class Number:
    value: Fraction
    scale: Fraction | int = 1
    is_fraction: bool = False

    def __str__(self) -> str:
        """In a form that is LaTeX too."""
        scaled = self.value if self.scale < 1 else self.value * self.scale
        plain = scaled.denominator == 1 or self.is_fraction or not 1e-4 < abs(scaled) < 1e15
        return str(scaled if plain else float(scaled)) + ("\\%" if self.scale < 1 else "")

    def equals(self, other: "Number", question: str) -> bool:
        """25% is both 0.25 and 25. So is 25 million 25, where the question speaks of millions."""
        scale = self.scale * other.scale
        is_asked_in = any(word in question.lower() for word in _SCALES if _SCALES[word] == scale)
        may_drop_scale = (scale < 1 or is_asked_in) and 1 in (self.scale, other.scale)
        if may_drop_scale and self._close(self.value, other.value, other):
            return True
        return self._close(self.value * self.scale, other.value * other.scale, other)

    def _close(self, own: Fraction, theirs: Fraction, other: "Number") -> bool:
        if own.denominator == theirs.denominator == 1:
            return own == theirs
        # A spreadsheet's 0.30000000000000004 is 0.3, and six decimal places stand for a fraction.
        difference = abs(own - theirs)
        if self.is_fraction != other.is_fraction and difference * 2_000_000 <= 1:
            return difference * 1000 <= abs(own)
        return difference * 10**14 <= abs(own)


def tidied(text: str) -> str:
    """With one spelling of minus signs, spaces, powers and fractions, and without LaTeX's typography."""
    text = re.sub("[\u2212\u2013\u2010\u2011\uff0d]", "-", text)
    text = re.sub("[\u00a0\u202f\u2009]", " ", text).replace("\u2019", "'")
    text = re.sub(f"[{_RAISED}]+", lambda power: f"^{{{_ascii(power[0])}}}", text)
    text = re.sub(r"(?:(\d) ?)?([¼-¾⅐-⅞])", lambda part: f"{part[1] or ''} {_ascii(part[2])}".lstrip(), text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def read(found: re.Match[str]) -> Number:
    """A match of `NUMBER`."""
    if found["european"]:
        digits = re.sub("[. ]", "", found["european"]).replace(",", ".")
    else:
        digits = re.sub("[, ']", "", found["digits"])
    value = Fraction(digits) * Fraction(10) ** int(found["exponent"] or found["power"] or 0)
    value = int(found["whole"] or 0) + value / int(found["denominator"] or 1)
    scale = _SCALES.get(found["scale"], 1)
    return Number(-value if found["minus"] else value, scale, is_fraction=bool(found["denominator"]))


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2044", "/")
