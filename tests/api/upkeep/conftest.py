import json
import os
import time

import pytest

from tests.store.fixtures import LUA_BY_EASYBUILD, call, write_files

REPORT = """#### EasyBuild info
 * full configuration (includes defaults):
```
{options}
```

#### System info
 * _cpu arch:_ {arch}
 * _cpu arch name:_ {cpu}
"""


@pytest.fixture
def run(capsys, site):
    """A command that builds nothing, in this process."""
    like = {"check": "build", "fetch": "build"}
    return lambda command, *words: call(capsys, command, *site.options(like.get(command, command)), *words)


@pytest.fixture
def ask(run):
    def answer(*words):
        status, out, err = run(*words, "--json")
        assert status == 0, out + err
        return json.loads(out)

    return answer


@pytest.fixture
def stale(ask):
    return lambda *words: {
        each["module"]: each["changes"] for each in ask("outdated", *words)["installs"] if each["stale"]
    }


@pytest.fixture
def by_eb(site):
    """Lay an install out as `eb` leaves it."""
    from stoker.store.manifest import this_machine

    def lay_out(name, needs=(), options="--rpath", cpu=None):
        root, recipe = site.installed(name), site.script(name, needs=needs)
        report = REPORT.format(options=options, arch=os.uname().machine, cpu=cpu or this_machine().cpu)
        records = {recipe: (site.recipes / recipe).read_text(), f"easybuild-{name}_test_report.md": report}
        write_files(root, {"marker": f"{name}\n", **{f"easybuild/{file}": text for file, text in records.items()}})
        loads = "\n".join(f'depends_on("{need}/1.0")' for need in needs)
        text = LUA_BY_EASYBUILD.format(root=root, suffix=name.upper(), loads=loads)
        write_files(site.module_file(name).parent, {"1.0.lua": text})
        write_files(root, {f"easybuild/easybuild-{name}.log": "TOKEN=private"})
        time.sleep(0.02)  # the clock of files is coarse
        return recipe

    return lay_out
