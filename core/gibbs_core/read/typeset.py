"""Text as word processors, PDFs and web pages give it, in the plain signs that were meant."""

from __future__ import annotations

import re
import unicodedata

_SIGNS = {
    "-": "‐‑‒–—―−﹘﹣˗\uf02d",
    "~": "∼˜⁓〜∽\uf07e",
    "=": "←⟵⇐⬅\uf0ac\uf0df",  # "<-" would move the rest of the line. Word's own arrows are in the private area
    "*": "×∗·⋅∙⁎",
    "/": "÷∕⁄",
    "^": "ˆ",
    ":": "∶",
    "<": "‹",
    ">": "›",
    '"': "“”„‟",
    "'": "‘’‚‛",
    " ": "\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
    "\n": "\v\u2028\u2029",
}
_PLAIN = {
    **{chr(ord(sign) + 0xFEE0): sign for sign in "!#%&()*+,-./:;<=>[]^{|}~"},  # as an East Asian keyboard types them
    **{typeset: sign for sign, forms in _SIGNS.items() for typeset in forms},
}
_TYPESET = re.compile(f"[{''.join(_PLAIN)}\U0001d400-\U0001d7ff]")
_UNSEEN = "\u200b-\u200f\u202a-\u202e\u2060\u2061\u2066-\u2069\ufe0e\ufe0f\ufeff"
# Some PDFs give a soft hyphen for a minus sign, so it is passed over only inside a word.
_INVISIBLE = re.compile(rf"[{_UNSEEN}]|\xad(?<=[^\W\d]\xad)(?<!\d[eE]\xad)(?=[^\W\d])")
_TOKEN = re.compile(rf"(?:[\w.\xad{_UNSEEN}]|(?<=[\d.][eE])[-+]|(?<=[eE][{_UNSEEN}])[-+])++|[-<>=!&|*%{_UNSEEN}]++")
_LIGATURE = re.compile("[ﬀ-ﬆ]")


def plain(text: str) -> str:
    """As long as the text, with each token where it was, so that an error's place holds for both."""
    if text.isascii():
        return text.replace("\v", "\n")
    text = _TYPESET.sub(lambda sign: _PLAIN.get(sign[0]) or unicodedata.normalize("NFKC", sign[0]), text)
    if not _INVISIBLE.search(text):
        return text
    return _TOKEN.sub(lambda token: _INVISIBLE.sub("", token[0]).ljust(len(token[0])), text)


def plain_name(name: str) -> str:
    """Ligatures as their letters, which `plain` has no room for."""
    return name if name.isascii() else _LIGATURE.sub(lambda pair: unicodedata.normalize("NFKC", pair[0]), plain(name))


def visible(cell: str) -> str:
    return cell if cell.isascii() else _INVISIBLE.sub("", cell)


def shown(word: str) -> str:
    """A word or a character, for a message."""
    if word == "\xad":
        return "U+00AD (a soft hyphen, perhaps for a minus sign)"
    return f"U+{ord(word):04X}" if len(word) == 1 and not word.isprintable() else f"'{word}'"
