"""Abaqus and its fix packs, from the text installer of Dassault Systèmes."""

import re
from typing import Any

from stoker.builders import Actions, Binary, Parameter, SanityPaths, SetEnv, as_list, matches, only_match

_WANTED = "SIMULIA Established Products|Abaqus|Cosimulation Services"
_UNWANTED = "FLEXnet License Server|Extended Product Documentation|Isight|Search for Update"
_MENU = r"[\s\S]*Enter selection \(default: \w+\):"


class ABAQUS(Binary):
    ignores = ["install_cmd", "install_cmds"]
    parameters = {"extract_sources": True}
    with_fe_safe = Parameter[bool | None](None)  # None: yes
    with_tosca = Parameter[bool | None](None)

    oldest = "2020"

    def configure(self) -> Actions:
        yield SetEnv({"DSY_Force_OS": "linux_a64", "NOLICENSECHECK": "true"})

    def install_files(self) -> Actions:
        first = yield from only_match("AM_SIM_Abaqus*/1/StartTUI.sh", self.build_dir, "file")
        installers = [first]
        if any(re.search(r"CFA.*EstPrd", source.filename) for source in self.part.sources):
            fixes = yield from matches("Part_SIMULIA_EstPrd*/**/StartTUI.sh", self.build_dir, "file", guess=True)
            if not fixes:
                raise self.error("the fix pack holds no StartTUI.sh", "sources")
            installers += fixes
        for installer in installers:
            yield self.run_step("install", "./StartTUI.sh", cwd=installer.parent, replies=self._replies())

    def _replies(self) -> tuple[tuple[str, str], ...]:
        """A menu comes again after each number that is typed, with that item's box changed."""
        extras = {"fe-safe": self.with_fe_safe is not False, "Tosca": self.with_tosca is not False}
        wanted = "|".join([_WANTED, *(name for name, is_wanted in extras.items() if is_wanted)])
        unwanted = "|".join([_UNWANTED, *(name for name, is_wanted in extras.items() if not is_wanted)])
        folders = {"EstProducts": "cae", "Commands": "Commands", "plugins": "plugins", "/(tmp|temp)": ""}
        return (
            (rf"(?P<item>\d+) +\[ \] +({wanted})(?![^\n]*({unwanted})){_MENU}", r"\g<item>"),
            (rf"(?P<item>\d+) +\[\*\] +[^\n]*({unwanted}){_MENU}", r"\g<item>"),
            (rf"(?P<item>\d+) +(\( \)|\[ \]) +Skip licensing{_MENU}", r"\g<item>"),
            (r"Enter selection \(default: \w+\):", ""),
            *(
                (rf"Default \[[^\]]*{word}[^\]]*\]:", folder and str(self.install_dir / folder))
                for word, folder in folders.items()
            ),
            (r"Please choose an action:", "1"),
            (r"Default \[[^\]]*\]:|Press Enter to \w+\.?|License Server \d[^:\n]*:", ""),
        )

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [*as_list(self.prepend_to_path), "Commands", "cae/linux_a64/code/command"]}

    def sanity_paths(self) -> SanityPaths:
        fe_safe = ["cae/linux_a64/code/bin/fe-safe"] if self.with_fe_safe is not False else []
        return ["Commands/abaqus", "cae/linux_a64/code/bin/abaqusstd", *fe_safe], ["Commands", "cae"]

    def sanity_commands(self) -> list[str]:
        return ["abaqus information=system", *(["ToscaPython.sh --help"] if self.with_tosca is not False else [])]
