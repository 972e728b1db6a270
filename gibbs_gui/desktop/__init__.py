"""How the program meets the desktop, and what is particular to the self-contained application."""

import sys
from pathlib import Path

APPLICATION_ID = "gibbs-gui"
FILE_TYPES = {".gibbs": "Gibbs GUI saved work", ".lesson": "Gibbs GUI lesson"}
# Only the self-contained application has these.
LICENCES = Path(sys.prefix) / "Licences.txt"
LAUNCHER = Path(sys.prefix).parent / ("Gibbs GUI.exe" if sys.platform == "win32" else "Gibbs GUI")
