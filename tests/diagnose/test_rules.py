import re
from typing import get_args

import pytest

from stoker.diagnose.model import Kind
from stoker.diagnose.rulebook import built_in_rules, fault, load_rules
from stoker.errors import InputError

BOOK = built_in_rules()
SITE_RULE = """
format = 1
[[rule]]
id = "licence-server"
kind = "site-limit"
text = ["FlexNet Licensing error"]
match = 'error:-15.* on (?P<subject>\\S+)'
summary = "the licence server {subject} does not answer"
advice = "Ask the help desk."
example = "FlexNet Licensing error:-15,570 on lic1"
"""


def test_every_pattern_matches_its_example():
    assert {pattern.id: problem for pattern in BOOK.patterns() if (problem := fault(pattern))} == {}


@pytest.mark.parametrize("rule", BOOK.rule, ids=lambda rule: rule.id)
def test_a_rules_example_is_explained_by_that_rule(explain, rule):
    finding = explain(rule.example.encode(), failed=True).findings[0]
    assert (finding.rule, finding.kind) == (rule.id, rule.kind)
    assert not re.search(r"\0|\{(subject|line)\}", finding.summary + finding.advice + (finding.recipe_line or ""))
    if finding.recipe_line:
        compile(finding.recipe_line, rule.id, "exec")


@pytest.mark.parametrize("rule", [rule for rule in BOOK.rule if "'" in "".join(rule.text)], ids=lambda rule: rule.id)
def test_curly_quotes_count_as_straight_ones(explain, rule):
    curly = re.sub(r"(?<!\w)'([^'\n]*)'", "\u2018\\1\u2019", rule.example)
    assert explain(curly.encode(), failed=True).findings[0].rule == rule.id


@pytest.mark.parametrize("pattern", BOOK.harmless, ids=lambda pattern: pattern.id)
def test_a_harmless_line_is_no_finding(explain, pattern):
    assert explain(pattern.example.encode()).findings == ()


def test_every_kind_has_a_rule_and_advice():
    """Findings of the kind `lint` come from reading a linter's output."""
    assert {"lint", *(rule.kind for rule in BOOK.rule)} == set(BOOK.advice) == set(get_args(Kind))


def test_a_site_adds_a_rule(explain, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/site.toml").write_text(SITE_RULE)
    (finding,) = explain("FlexNet Licensing error:-15,10 on lic7\n", rule_paths=[tmp_path / "rules"]).findings
    assert (finding.kind, finding.summary) == ("site-limit", "the licence server lic7 does not answer")


def test_a_site_rule_replaces_the_one_with_its_id(explain, tmp_path):
    (tmp_path / "site.toml").write_text(SITE_RULE.replace("licence-server", "disk-full"))
    found = explain("cp: No space left on device\n", rule_paths=[tmp_path / "site.toml"], failed=True)
    assert found.findings[0].rule is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format 2, not 1"),
        ("site-limit", "bad-luck", "Invalid enum value 'bad-luck'"),
        ("advice =", "advise =", "unknown field `advise`"),
        ("(?P<subject>", "((?P<subject>", "site.toml:4: rule 'licence-server': bad regular expression"),
        ("{subject}", "{server}", "{server} is not a named group"),
        ("-15,570", "-16", "no line of its example matches"),
        ("[[rule]]", "[[rule", "at line 3"),
    ],
)
def test_a_bad_site_rule_is_refused(tmp_path, old, new, message):
    (tmp_path / "site.toml").write_text(SITE_RULE.replace(old, new))
    with pytest.raises(InputError, match=re.escape(message)):
        load_rules([tmp_path / "site.toml"])


def test_a_clue_gives_a_likely_kind_and_a_site_can_add_one(explain, tmp_path):
    assert (finding := explain("tar: Wrote only 1 of 9 bytes\n", failed=True).findings[0]).kind == "disk-full"
    assert finding.likely
    rules = tmp_path / "site.toml"
    rules.write_text('[[clue]]\nid = "tokens"\nkind = "site-limit"\nmatch = "tokens? left"\nexample = "0 tokens left"')
    kinds = [explain("0 tokens left\n", failed=True, rule_paths=paths).findings[0].kind for paths in ([], [rules])]
    assert kinds == ["unknown", "site-limit"]


def test_each_clue_gives_its_example_its_kind():
    book = load_rules()
    for clue in book.clue:
        assert next(other.kind for other in book.clue if other.search(clue.example) is not None) == clue.kind


@pytest.mark.parametrize(("command", "kind"), [("make", "network-in-build"), ("./get-sources", "download-failed")])
def test_the_command_tells_whose_download_failed(explain, command, kind):
    log = f'\r$ {command}\ncurl: (22) The requested URL returned error: 404\nThe command "{command}" exited with 2.\n'
    assert explain(log.encode()).findings[0].kind == kind


def test_words_that_stand_in_for_a_name_are_no_subject(explain):
    finding = explain("Error: read ECONNRESET\n", failed=True).findings[0]
    assert (finding.subject, finding.summary) == ("", "a connection to a server failed")
