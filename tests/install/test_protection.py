"""Nothing lands outside the install. The "system" here is a folder of the test's, mounted at /opt for stoker alone."""

import os
import shutil
import struct

import pytest

MOUNT_OPT = 'mount --bind "$0" /opt && mount -o remount,bind,nosuid,nodev /opt && exec "$@"'
ORDINARY_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
# Root's id without root's rights, in a second group. The right that is left lets it make a user namespace.
PROJECT_MEMBER = ["setpriv", "--groups=54400", "--inh-caps=-all", "--bounding-set=-all,+setfcap"]
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root and setpriv")


@pytest.fixture(params=[[], ORDINARY_USER], ids=["root", "user"])
def opt(request, site, namespaces):
    needed = (site.root, shutil.__file__, __file__)
    if not os.path.isdir("/opt") or any(str(path).startswith("/opt/") for path in needed):
        pytest.skip("needs an /opt that it can cover")
    (folder := site.root / "opt").mkdir()
    (folder / "vendor").mkdir()
    site.wrapper = ["unshare", "--map-root-user", "--mount", "bash", "-c", MOUNT_OPT, folder, *request.param]
    return folder


def test_the_system_is_read_only_unless_allowed(site, opt):
    recipe = site.script("a", "mkdir /opt/vendor/a")
    output = site.build(recipe, status=1).stdout
    assert "it tried to write to /opt/vendor/a;" in output
    assert "--allow-write /opt/vendor\n" in output
    assert not (opt / "vendor/a").exists()
    site.build(recipe, "--allow-write", "/opt/vendor")
    assert (opt / "vendor/a").exists()


def test_a_prefix_in_a_system_folder_works(site, opt):
    site.prefix = "/opt"
    (opt / "ccache").mkdir()
    places = "%(builddir)s $HOME $TMPDIR /dev/shm /var/tmp $CCACHE_DIR"
    tests = {"Makefile": "all:\ncheck:\n\t@echo PASS: one; echo '# TOTAL: 1'; echo '# PASS:  1'\n"}
    commands = [f"for place in {places}; do rm $(mktemp -p $place) > /dev/null || exit; done", "! test -w /opt/vendor"]
    commands += ["! test -w /opt", "! test -w /opt/history.db"]
    recipe = site.script("a", *commands, easyblock="MakeCp", files=tests, files_to_copy=[], runtest="check")
    env = {**os.environ, "CCACHE_DIR": "/opt/ccache"}
    assert "warning" not in site.build(recipe, "--tmpdir", "/opt/tmp", "--keep-env", "CCACHE_DIR", env=env).output
    assert (opt / "software/a/1.0/marker").exists()
    assert (opt / "history.db").exists()


@pytest.mark.parametrize("command", ["echo x >> $EBROOTBASE/marker", "cd $EBROOTBASE && mkdir -p lib"])
def test_writing_to_a_dependency_fails_the_build(site, mode, command):
    site.script("base")
    output = site.build(site.script("a", command, needs=["base"]), mode, status=1).stdout
    assert "--allow-write" in output
    assert not site.module_file("a").exists()
    if mode == "--namespaces":
        assert site.stoker("verify").returncode == 0
    site.build("a-1.0.eb", mode, "--allow-write", site.prefix)


def test_a_refused_write_that_the_build_ignores_is_a_warning(site, namespaces):
    site.script("base")
    output = site.build(site.script("a", "cp marker $EBROOTBASE/new; true", needs=["base"])).output
    assert f"it tried to write to {site.installed('base')}/new" in output


def test_byte_code_in_a_dependency_is_no_harm(site, mode):
    site.script("base", "touch tool.py")
    recipe = site.script("a", "PYTHONPATH=$EBROOTBASE python3 -c 'import tool'", needs=["base"])
    assert "warning" not in site.build(recipe, mode).output


@pytest.mark.parametrize(
    "first", ["true", "rm -r %(installdir)s && mkdir %(installdir)s && touch %(installdir)s/marker"]
)
def test_other_installs_upstreams_and_modules_are_read_only(site, namespaces, first):
    site.build(site.script("base"), site.script("unused"))
    upstream, site.prefix = site.prefix, site.root / "own"
    site.build(site.script("a", version="0.9"), site.script("b"))
    others = [upstream / "software/base/1.0", upstream / "software/unused", upstream / "modules/all/base"]
    others += [site.installed("a", "0.9"), site.installed("b"), site.module_file("b"), site.prefix / "software"]
    recipe = site.script("a", first, *(f"test -e {path} && ! test -w {path}" for path in others), needs=["base"])
    output = site.build(recipe, "--upstream", upstream / "modules/all").output
    assert ("built again in place" in output) == (first != "true")


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
@pytest.mark.parametrize("folder", ["/opt/vendor", "/opt/vendor/new"])
def test_cmake_is_understood(site, opt, folder):
    lists = f"cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\ninstall(FILES a.conf DESTINATION {folder})\n"
    recipe = site.recipe("a", easyblock="CMakeMake", files={"CMakeLists.txt": lists, "a.conf": ""})
    assert "--allow-write /opt/vendor\n" in site.build(recipe, status=1).stdout


def test_the_shell_is_held_as_the_build_was(site, opt):
    site.build(site.script("a", "false"), status=1)
    script = f"touch {site.installed('a')}/new && ! test -w /opt/vendor"
    assert site.stoker("shell", "a-1.0.eb", "--", "sh", "-c", script).returncode == 0


def test_a_default_acl_troubles_no_copy_and_is_inherited(site, namespaces):
    entries = [(1, 7, -1), (4, 5, -1), (8, 7, 54400), (16, 7, -1), (32, 5, -1)]  # setfacl -d -m g:54400:rwx
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    site.prefix.mkdir()
    try:
        os.setxattr(site.prefix, "system.posix_acl_default", acl)
    except OSError:
        pytest.skip("needs a file system with ACLs")
    site.wrapper = PROJECT_MEMBER if os.geteuid() == 0 else []
    site.script("base")
    recipe = site.script("a", "cp -a $EBROOTBASE/marker copy", "sed -i s/base/a/ copy", needs=["base"])
    assert "warning" not in site.build(recipe).output
    assert struct.pack("<HHi", *entries[2]) in os.getxattr(site.installed("a") / "copy", "system.posix_acl_access")


@needs_root
def test_a_project_group_troubles_no_patch_and_is_inherited(site, namespaces):
    site.prefix.mkdir()
    os.chown(site.prefix, -1, 54400)
    site.prefix.chmod(0o2775)
    site.wrapper = PROJECT_MEMBER
    commands = ["echo b > new", "diff -u marker new | patch marker", "chown --reference=new marker"]
    assert "warning" not in site.build(site.script("a", *commands)).output
    assert (site.installed("a") / "marker").stat().st_gid == 54400


@needs_root
@pytest.mark.parametrize("command", ["chgrp 54400 marker", "chgrp 54400 marker || true"])
def test_a_build_that_sets_a_group_is_done_without_namespaces(site, namespaces, command):
    site.wrapper = PROJECT_MEMBER
    assert "again without namespaces" in site.build(site.script("a", command)).output
    assert (site.installed("a") / "marker").stat().st_gid == 54400
