from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.ci import patterns
from stoker.ci.file.fields import READERS
from stoker.ci.file.reader import read_pipeline
from stoker.errors import InputError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("pipeline") / "stoker.toml"

    def read(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pipeline(file).jobs

    return read


def test_a_matrix_with_include_and_exclude(read):
    jobs = read("""
        [jobs.test]
        run = "true"
        gpus = "$MATRIX_GPUS"
        inputs = ["tests/${MATRIX_DEVICE}/**"]
        [jobs.test.matrix]
        device = ["cpu", "cuda"]
        python = [3.11, "3.12"]
        exclude = [{ device = "cuda", python = "3.11" }]
        include = [{ gpus = 0 }, { device = "cuda", gpus = 2 }, { device = "x[1]", gpus = 1 }]
        [jobs.last]
        run = "true"
        needs = "test"
    """)
    assert {name: job.gpus for name, job in jobs.items()} == {
        "test (cpu, 3.11)": 0,
        "test (cpu, 3.12)": 0,
        "test (cuda, 3.12)": 2,
        "test (x[1])": 1,
        "last": 0,
    }
    assert jobs["test (x[1])"].env == {"MATRIX_DEVICE": "x[1]", "MATRIX_PYTHON": "", "MATRIX_GPUS": "1"}
    assert patterns.matches(jobs["test (x[1])"].inputs, "tests/x[1]/a")
    assert not patterns.matches(jobs["test (x[1])"].inputs, "tests/x1/a")
    assert (len(jobs["last"].needs), jobs["last"].fail_fast, jobs["test (x[1])"].fail_fast) == (4, False, True)


@pytest.mark.parametrize(
    "written", ["3.10", "1e3", "1_000", "0x1F", "+5", "-0", "1.0", "inf", "2024-01-02", "07:32:00"]
)
def test_values_keep_their_spelling(read, written):
    jobs = read(f"""
        env = {{ TOP = {written} }}
        [jobs.a]
        run = '''echo = 1.50, "'''  # 2.50
        memory = 4_000_000_000
        env.OWN = {written}
        matrix = {{ x = [3.1, {written}], exclude = [{{ x = 3.1 }}], include = [{{ x = {written}, y = {written} }}] }}
    """)
    (job,) = jobs.values()
    assert (job.name, job.run, job.memory) == (f"a ({written})", 'echo = 1.50, "', 4 * 10**9)
    assert job.env == dict.fromkeys(["TOP", "OWN", "MATRIX_X", "MATRIX_Y"], written)


JOB = '[jobs.a]\nrun = """\n[jobs.b]\nneeds = 1\n"""\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOB + "neds = []", r":6: unknown key 'neds' in the job 'a'\n  hint: did you mean 'needs'"),
        (JOB + "needs = ['b']\n[jobs.b]\nrun = 'x'\nneeds = ['a']", r":[69]: .* cycle: (a → b → a|b → a → b)"),
        (JOB + "needs = ['biuld']\n[jobs.build]\nrun = 'x'", r":6: .*no such job\n  hint: did you mean 'build'"),
        (JOB + "outputs = ['../x']", r":6: outputs of the job 'a': '../x' lies outside the project"),
        (JOB + "inputs = ['/etc/passwd']", r":6: .*lies outside the project"),
        (JOB + "inputs = ['{a,..}/x']", r":6: .*lies outside the project"),
        (JOB + "inputs = ['!docs']", r":6: .*only leave out"),
        (JOB + f"inputs = ['{'{a,b}' * 9}']", r":6: .*more than 256 patterns"),
        (JOB + "cores = 0", r":6: cores of the job 'a': expected a whole number from 1 up"),
        (JOB + "timeout = 'soon'", r":6: timeout .*expected seconds"),
        (JOB + "memory = 4", r":6: 4 bytes is too little memory"),
        (JOB + "inputs = ['$MATRIX_X']", r":6: .*the matrix does not set \$MATRIX_X"),
        (JOB + "matrix = { x = [] }", r":6: the matrix of 'a': x needs a list"),
        (JOB + "matrix = { x = [1, '1'] }", r":6: .*combination \(1\) twice"),
        (JOB + "matrix = { x = [1], exclude = [{ y = 1 }] }", r":6: .*exclude names y"),
        (JOB + "[jobs.a.matrix]\n" + "".join(f"x{n} = [1, 2]\n" for n in range(40)), r":6: .*more than 1024"),
        (JOB + "[job.b]", r":6: unknown key 'job'\n  hint: did you mean 'jobs'"),
        (JOB + "run = 'again'\n", r":6: this is not TOML"),
        ("\n[jobs.a]\ncores = 2", r":2: the job 'a' has nothing to run"),
        ('version = "1"', r"(?s)version '1'.*write `version = 1`"),
        ("version = 2", r":1: the pipeline has version 2"),
        ("", "there are no jobs"),
        ("x = " + "[" * 5000, "nested too deeply"),
        (b"\n# a\0b", r":2: this is not text"),
    ],
)
def test_a_mistake_gets_its_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    text = JOB + 'timeout = "1h 30m"\n'
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text)
    assert read(text)["a"].timeout == 5400


values = st.recursive(
    st.sampled_from(
        [
            "1",
            "-1",
            "true",
            "0.5",
            "inf",
            '"a"',
            '""',
            '"$MATRIX_X"',
            '"**"',
            '"\\u0000"',
            "2020-01-01",
            "1_0",
            "1979-05-27 07:32:00Z",
        ]
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]"),
        st.dictionaries(st.sampled_from(["x", "include", "exclude"]), inner).map(
            lambda table: "{" + ", ".join(f"{key} = {value}" for key, value in table.items()) + "}"
        ),
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from([*READERS, "matrix"]), values, max_size=2))
def test_any_value_is_taken_or_refused_with_its_line(read, table):
    text = "[jobs.a]\n" + "".join(f"{key} = {value}\n" for key, value in ({"run": '"x"'} | table).items())
    try:
        assert all(job.group == "a" for job in read(text).values())
    except InputError as error:
        assert 1 <= error.line <= 4


names = st.lists(st.sampled_from(["a", "b", "ab", ".a"]), min_size=1, max_size=4)


@given(st.lists(st.sampled_from(["a", "*", "?b", "[ab]", "**"]), min_size=1, max_size=4), names)
def test_patterns_agree_with_a_plain_definition(parts, path):
    def whole(parts, path):
        if not parts or not path:
            return not parts and not path
        if parts[0] == "**":
            return whole(parts[1:], path) or whole(parts, path[1:]) or (len(parts) == 1)
        return fnmatchcase(path[0], parts[0]) and whole(parts[1:], path[1:])

    expected = any(whole(parts, path[:length]) for length in range(1, len(path) + 1))
    assert patterns.matches(["/".join(parts)], "/".join(path)) == expected
    assert patterns.matches(["**", "!" + "/".join(parts)], "/".join(path)) != expected
