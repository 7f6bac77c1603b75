"""Languages, by their ISO codes and by the names that people give them."""

import re
import unicodedata
from functools import cache


def language_name(code: str) -> str:
    """Return the English name of the language with this ISO code."""
    from babel import Locale

    return str(Locale("en").languages[code])


def language_code(written: str) -> str:
    """Return the ISO code for a language written as `fr`, `fr-CA`, `French` or `français`."""
    key = _folded(written)
    if code := _codes().get(key) or _codes().get(re.split(r"[-_ (,]", key)[0]):
        return code
    raise ValueError(f"{written!r} is no language that is known; give its English name or its ISO code, such as fr")


def _folded(name: str) -> str:
    """Return a name in lower case and without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", name.strip().casefold()) if not unicodedata.combining(c))


@cache
def _codes() -> dict[str, str]:
    """Map each language's English name, own name and code to its two-letter code."""
    from babel import Locale, localedata

    english = {code: name for code, name in Locale("en").languages.items() if len(code) == 2}
    native = {code: Locale(code).display_name for code in english if localedata.exists(code)}
    named = {_folded(name): code for code, name in [*native.items(), *english.items()] if name}
    return named | {code: code for code in english}
