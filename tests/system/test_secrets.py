import base64
import json
import shlex
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct

from stoker.system.secrets import SecretFilter, Secrets, hide_logins, is_secret, public_url

VALUE = "made-up0123456789"


@pytest.mark.parametrize(
    "name",
    [
        *("MY_TOKEN", "TOKEN", "token", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "SECRET_KEY_BASE", "MYSQL_PWD"),
        *("DEPLOY_KEY", "GH_PAT", "SLURM_JWT", "SSHPASS", "APIKEY", "npm_config__auth", "TOKEN_2", "DB_PASSWD"),
    ],
)
def test_names_of_secrets(name):
    assert Secrets({name: VALUE}).hide(f"a {VALUE} b") == "a [removed] b"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, VALUE) for name in ("PWD", "OLDPWD", "TOKENIZERS_PARALLELISM", "KEYBOARD", "MONKEY", "TOKEN_FILE")],
        *[(name, VALUE) for name in ("GIT_AUTHOR_NAME", "SSH_AUTH_SOCK", "EBROOTTIKTOKEN", "LM_LICENSE_FILE")],
        *[("MY_TOKEN", value) for value in ("", "1", "false", "disabled", "0.10.0", "/etc/passwd", "/etc/absent.key")],
        ("SSH_KEY", "~/.ssh/id_ed25519"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("CACHE_KEY", "linux-release"),
        ("REMOTE", "ssh://git@example.org/x"),
        ("https_proxy", "http://proxy.example:3128"),
    ],
)
def test_ordinary_variables_are_left_alone(name, value):
    assert not is_secret(name, value)
    assert Secrets({name: value}).hide(f"a {value} b") == f"a {value} b"


def test_a_secret_is_known_by_its_form_or_its_place_in_a_url():
    token = "ghp_" + "a1" * 18
    secrets = Secrets({"X": token, "https_proxy": "http://ann:pass%2Fword@proxy:1"})
    assert secrets.hide(f"ann {token} pass/word pass%2Fword") == "ann [removed] [removed] [removed]"


@pytest.mark.parametrize("spell", [shlex.quote, json.dumps, lambda text: quote(text, safe=""), str.strip])
def test_other_spellings(spell):
    secret = 'it\'s a "long" one/é\n'
    assert "long" not in Secrets({"A_TOKEN": secret}).hide(spell(secret))


@pytest.mark.parametrize("user", ["a", "an", "ann"])
def test_a_basic_login(user):
    header = base64.b64encode(f"{user}:{VALUE}".encode()).decode()
    assert len(Secrets({"A_TOKEN": VALUE}).hide(header).replace("[removed]", "")) <= 12


def test_a_well_known_token_needs_no_variable():
    assert Secrets({}).hide(f"oauth: ghp_{'a1' * 18}, glpat-{'a1' * 10}") == "oauth: [removed], [removed]"


def test_an_assignment_needs_no_variable():
    assert Secrets({}).hide(f"--export=ALL,A_TOKEN={VALUE},B=1") == "--export=ALL,A_TOKEN=[removed],B=1"


def test_the_password_of_a_test_service_is_hidden_in_its_url_alone():
    url = "postgres://postgres:postgres@localhost/db"
    assert Secrets({"DB": url}).hide(f"test_postgres {url}") == "test_postgres postgres://[removed]@localhost/db"


def test_each_line_of_a_key():
    secrets = Secrets({"SSH_PRIVATE_KEY": f"-----BEGIN KEY-----\n{VALUE}\n}}\n-----END KEY-----"})
    assert secrets.hide(f"> {VALUE}\r\n}}") == "> [removed]\r\n}"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://ann:pw@host/a@1", "https://host/a@1"),
        ("https://t0ken@host", "https://host"),
        ("https://ann@site.example:p@w'@host:1/a", "https://host:1/a"),
        ("https://ann:p/w@host/a", "https://host/a"),
        ("https://:pw@[::1]:80/a", "https://[::1]:80/a"),
        ("http://a:80,socks5://ann:pw@b", "http://a:80,socks5://b"),
        (
            "https://host/f?n=1&private_token=abc&X-Amz-Signature=d",
            "https://host/f?n=1&private_token=*&X-Amz-Signature=*",
        ),
    ],
)
def test_urls(url, public):
    assert public_url(url) == public.replace("*", "[removed]")
    assert hide_logins(f"get {url} now").replace("[removed]@", "") == f"get {public_url(url)} now"
    assert hide_logins(hide_logins(url)) == hide_logins(url)


@pytest.mark.parametrize(
    "text",
    [
        "https://host:8080/@scope/a@1 ann@example.org",
        "ssh://git@host/a",
        "docker://debian:12@sha256:abc",
        '["http://host","ann@example.org"]',
        "https://host?mail=ann@example.org",
        "file:///a:b@c",
        "test_train[hf_BertForMaskedLM_with_a_very_long_name] sk-learn-Example-1234567",
        "error: expected ';' before '}' token=3",
        "-DLAST_TOKEN=YY_END_OF_BUFFER2 A_TOKEN=$OTHER_value_123 A_PASSWORD=/etc/site2/password",
    ],
)
def test_text_without_a_login_stays(text):
    assert Secrets({}).hide(text) == text


class Note(Struct, frozen=True):
    lines: tuple[str, ...]
    facts: dict[str, object]


def test_nested_data_is_hidden_or_withheld():
    secrets = Secrets({"A_TOKEN": VALUE})
    note = Note((f"x{VALUE}",), {"n": 1, "all": [VALUE]})
    assert secrets.hide_in(note) == Note(("x[removed]",), {"n": 1, "all": ["[removed]"]})
    assert VALUE not in repr(secrets.withhold(note))
    assert secrets.put_back(secrets.withhold(note)) == note
    assert Secrets({"A_TOKEN": "renewed1"}).put_back(secrets.withhold(note)).lines == ("xrenewed1",)


PARTS = [
    f" ghp_{'a1' * 18} ",
    "abcabd",
    "abc",
    "abdabcé!",
    "abcabdxy",
    "xy",
    "é",
    "\udcff",
    " ",
    "\n",
    ":",
    "/",
    "://",
    "u:p@",
    "?token=",
    f" A_TOKEN={VALUE} ",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12), st.sets(st.integers(0, 90)))
def test_a_stream_gives_the_same_wherever_it_is_cut(parts, cuts):
    secrets = Secrets({"A_TOKEN": "abcabd", "B_TOKEN": "abdabcé!", "C_TOKEN": "abcabdxy"})
    text = "".join(parts)
    data, written = text.encode(errors="surrogateescape"), []
    stream = SecretFilter(secrets, written.append)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        stream.write(data[start:end])
    stream.flush()
    assert b"".join(written) == secrets.hide(text).encode(errors="surrogateescape")


def test_a_stream_holds_back_only_what_is_in_doubt():
    written = []
    SecretFilter(Secrets({"A_TOKEN": VALUE}), written.append).write(b"test_a.py ...\xff made")
    assert written == [b"test_a.py ...\xff "]
