"""Run a command per source, and then copy the results by hand."""

import os
import re

from stoker.actions import Actions
from stoker.builders.generic.make_cp import MakeCp
from stoker.builders.parameters import Parameter
from stoker.recipe.templates import expand_text


class CmdCp(MakeCp):
    ignores = [*MakeCp.ignores, "build_cmd", "build_cmd_targets"]
    cmds_map = Parameter[list[tuple[str, str]]](
        [(".*", "$CC $CFLAGS %(source)s -o %(target)s")], words="a list of (pattern, command)"
    )

    def build(self) -> Actions:
        for source in self.part.sources:
            path = self.context.files.get(source, source.filename)
            scope = {"source": str(path), "target": os.path.splitext(os.path.basename(source.filename))[0]}
            yield self.run(expand_text(self._command_for(source.filename), scope).replace("%%", "%"))

    def _command_for(self, filename: str) -> str:
        for pattern, command in self.cmds_map:
            try:
                if re.match(pattern, os.path.basename(filename)):
                    return command
            except re.error as error:
                raise self.error(f"{pattern!r} is not a regular expression: {error}", "cmds_map") from None
        raise self.error(f"no pattern of cmds_map matches the source {filename}", "cmds_map")
