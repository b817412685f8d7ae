import json

import pytest

from stoker.report.markdown import Redactor, render_markdown

LOG = "$ make\nb.c:2:1: warning: odd [-Wodd]\nld: cannot find -lbz2\nmake: *** [demo] Error 1\n"


def test_the_text(stoker):
    done = stoker("explain", input=LOG)
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "standard input: `make` failed",
        "",
        "missing-library: the linker cannot find the library bz2",
        "  > 3 | ld: cannot find -lbz2",
        "  try: Add the package that provides it to the dependencies. "
        "If it is there, check the library's name and whether it is in lib or lib64.",
        "  in the recipe: dependencies = [..., ('bzip2', '<version>')]",
        "",
        "Warnings",
        "     1 x odd [-Wodd]",
    ]


def test_each_log_gets_a_line_of_json_even_if_another_is_absent(stoker, tmp_path):
    (tmp_path / "a.log").write_text(LOG)
    done = stoker("explain", "--json", "absent.log", "a.log", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (
        2,
        "stoker: error: absent.log: cannot be read: No such file or directory\n",
    )
    answer = json.loads(done.stdout)
    assert [(item["kind"], item["subject"], item["lines"]) for item in answer["findings"]] == [
        ("missing-library", "bz2", [3])
    ]
    assert answer["warnings"] == [{"summary": "odd [-Wodd]", "count": 1, "first_line": 2}]


def test_site_rules_come_from_the_settings(stoker, tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text('harmless = [{id = "x", text = ["-lbz2"], example = "-lbz2"}]')
    monkeypatch.setenv("STOKER_RULES", str(tmp_path / "site.toml"))
    assert json.loads(stoker("explain", "--json", input=LOG).stdout)["findings"][0]["kind"] == "unknown"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("clone https://ann:s3c@ret@git.example/x", "clone https://[removed]@git.example/x"),
        ("CI_JOB_TOKEN=abc123 make", "CI_JOB_TOKEN=[removed] make"),
        ("AWS_SECRET_ACCESS_KEY='a b' make", "AWS_SECRET_ACCESS_KEY=[removed] make"),
        ('{"password": "two words"}', '{"password": [removed]}'),
        ("upload --api-key abc123 x", "upload --api-key [removed] x"),
        ("curl -u ann:abc -H 'Authorization: token abc' x", "curl -u ann:[removed] -H 'Authorization: [removed]' x"),
        ("GET /f?sig=abc&n=1", "GET /f?sig=[removed]&n=1"),
        ("using ghp_" + "a1" * 18, "using [removed]"),
        ("docker login -u ann -p abc", "docker login -u ann -p [removed]"),
        ("the key is opensesame", "the key is [removed]"),
        ("gcc -I/home/ann/include /gpfs/home/bob/a.c /Users/cy/b.c", "gcc -I~/include ~/a.c ~/b.c"),
        ("cd /data/me/x /data/mesh", "cd ~/x /data/mesh"),
        ("error: expected ';' before '}' token", "error: expected ';' before '}' token"),
        ("undefined reference to `Token::next()'", "undefined reference to `Token::next()'"),
    ],
)
def test_redaction(text, expected):
    assert Redactor({"HOME": "/data/me", "DEPLOY_TOKEN": "opensesame"})(text) == expected


def test_a_bug_report_holds_no_secret_and_no_markup_of_the_log(explain):
    found = explain("$ TOKEN=abc123 make -C /home/ann/x\n/home/ann/a.c:1:1: error: ``` <img> @all password=abc123\n")
    report = render_markdown(found, {})
    assert "abc123" not in report
    assert "/home" not in report
    assert "````text\n2: ~/a.c:1:1: error: ``` <img> @all password=[removed]\n````" in report
    assert "### compile-error: \\~/a.c does not compile: \\`\\`\\` \\<img\\> @&#8203;all" in report
