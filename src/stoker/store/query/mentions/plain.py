"""Most module files hold only the few statements that `eb` and stoker write. One search reads those.

Each match passes over the statements that need nothing, and ends with a load, the root, or else all the rest.
"""

import re

_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_WORD = r"[\w.+@~/-]++"
_INSIDE = r"(?:[\w+@~/-]++|\.(?!\.))*+"  # a path that does not lead upward
_LUA_PATH = rf"""root|pathJoin\(root(?:,\ "(?!/){_INSIDE}")*+\)"""
_LUA = re.compile(
    rf"""(?:\s++
    |(?:(?:pre|ap)pend_path|setenv)\("\w++",\ (?:{_LUA_PATH}|"[^"\\\n/]*+")\)
    |(?:help|whatis)\(\[==\[(?:[^]]++|\](?!==\]))*+\]==\]\)
    |conflict\("{_WORD}"\)
    |(?:if\ convertToCanonical\(LmodVersion\(\)\)\ >=\ convertToCanonical\("[\d.]++"\)\ then\s++)
        extensions\("[^"\\\n]*+"\)\s++end\b
    |--\ [^\n]*+
    )*+(?:depends_on\("({_WORD})"\)
    |if\ not\ \(?\ ?isloaded\("{_WORD}"\)\ ?\)?\ then\s++load\("({_WORD})"\)\s++end\b
    |local\ root\ =\ "({_WORD})"(?=\n)
    |(\S).*|\Z)""",
    _FLAGS,
)
_TCL_NAME = r"\w[\w.+@~/-]*+"
_TCL = re.compile(
    rf"""(?:\s++|(?:
    (?:(?:pre|ap)pend-path|setenv)[ \t]++\w++[ \t]++"?(?:\$root(?:/{_INSIDE})?|[\w.,+-]*+)"?
    |module-whatis\ (?:\{{[^{{}}\\]*+\}}|"(?:[^"\\$[\n]++|\\[^\n])*+(?:\n[^"\\$[/]*+)?")
    |proc\ ModulesHelp\ \{{\ \}}\ \{{\s*+puts\ stderr\ (?:\{{[^{{}}\\]*+\}}|"(?:[^"\\$[{{}}]++|\\[^\n])*+")\s*+\}}
    |conflict\ {_WORD}
    |\#[^\n\\]*+
    )(?=\n))*+(?:(?:
    (?:if\ \{{\ \[llength\ \[info\ commands\ depends-on\]\]\ \}}\ \{{\s++)?depends-on\ ({_TCL_NAME})
        (?:\n\}}\ else\ \{{\s++module\ load\ \1\n\}})?
    |if\ \{{\ !\[\ ?is-loaded\ {_WORD}\ ?\]\ \}}\ \{{\s++module\ load\ ({_TCL_NAME})\n\}}
    |set\ root\ ({_WORD})
    )(?=\n)|(\S).*|\Z)""",
    _FLAGS,
)


def plain_loads(text: bytes, is_lua: bool, own_folder: str) -> list[str] | None:
    """The names that a file loads. None unless that is all it needs, and it names no path outside its own folder."""
    if not (is_lua or text.startswith(b"#%Module")):
        return None
    loads, roots = [], []
    for depends_on, load, root, other in (_LUA if is_lua else _TCL).findall(text.decode("latin-1")):
        if other:
            return None
        if root:
            roots.append(root)
        elif depends_on or load:
            loads.append(depends_on or load)
    return loads if roots == [own_folder] else None
