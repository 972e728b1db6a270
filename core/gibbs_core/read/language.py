"""A model given as text alone, with no file name to say which language it is in."""

from __future__ import annotations

import re
import textwrap

from gibbs_core.read.cells import join_cells, split_cells
from gibbs_core.read.models import Source

_BLOCK = r"\bmodel\b[ \t\w.;]*+\s*+\{"
_DENSITY = (
    r"^[ \t]*+(?:(?:param|var|let|data)[ \t]++[^\W\d]\w*+[ \t]*+(?:$|[=∈]|(?:in|start)\b|\[\w++\.\.)"
    r"|(?:log_)?density[ \t]*+=|(?:guess[ \t]++\w++|\w++[ \t]*+\|)[^\n~∝]*+(?:∝|~(?![ \t]*+d\w++\()))"
)


def source_of_text(text: str, name: str = "model") -> Source:
    """Text that is in neither language is taken for a table, unless it has the look of a BUGS statement."""
    code = re.sub(r"#.*", "", text := re.sub(r"\r\n?", "\n", text))
    if re.search(r"\btype\s++discrete\b", code):
        return Source(name, "network", text)
    if re.search(_BLOCK, code):
        return Source(name, "bugs", text)
    if re.search(_DENSITY, code, re.MULTILINE):
        return Source(name, "density", textwrap.dedent(text))
    if re.search(r"~\s*+d\w++\s*+\(", code):
        return Source(name, "bugs", text)
    return Source(name, "table", join_cells(split_cells(textwrap.dedent(text).strip("\n")), "\t"))
