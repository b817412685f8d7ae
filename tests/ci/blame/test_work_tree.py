import os

from stoker.ci.blame.work_tree import WorkTree


def test_a_commit_that_is_set_up_again_is_newer_than_any_build(project, tmp_path):
    commit, tree = project.commit(), WorkTree(project.checkout.root, tmp_path / "tree")
    tree.fill(commit)
    os.utime(tree.folder / "v", (1, 1))
    project.git("-C", tree.folder, "update-index", "--refresh")
    tree.fill(commit)
    assert (tree.folder / "v").stat().st_mtime > 1
