import pytest

from clscope._base.errors import UserError
from clscope._base.settings import ALL, LIBRARY_DEFAULTS, SETTINGS, Settings, from_environment, to_environment
from clscope._entry.cli.options import device_parser, parse, parse_with_program

ALWAYS = {"mem", "type", "divergence"}

# Each of Oclgrind's flags, with its value, and what it sets. Its variable has the flag's name.
OCLGRIND = [
    ("build-options", "-DN=4 -Werror", {"build_options": "-DN=4 -Werror"}),
    ("check-api", None, {"checks": {*ALWAYS, "api"}}),
    ("compute-units", "8", {"compute_units": 8}),
    ("constant-mem-size", "1024", {"constant_mem_size": 1024}),
    ("data-races", None, {"checks": {*ALWAYS, "races"}}),
    ("disable-pch", None, {}),
    ("dump-spir", None, {"dump_spir": True}),
    ("global-mem-size", "8589934593", {"global_mem_size": 8589934593}),
    ("inst-counts", None, {"inst_counts": True}),
    ("interactive", None, {"interactive": True}),
    ("local-mem-size", "65536", {"local_mem_size": 65536}),
    ("log", "a b.log", {"log": "a b.log"}),
    ("max-errors", "0", {"max_errors": 0}),
    ("max-wgsize", "256", {"max_wgsize": 256}),
    ("num-threads", "3", {"threads": 3}),
    ("pch-dir", "headers", {}),
    ("plugins", "a.py:b.py", {"plugins": ("a.py", "b.py")}),
    ("quick", None, {"quick": True}),
    ("uniform-writes", None, {"checks": {*ALWAYS, "races", "uniform-writes"}}),
    ("uninitialized", None, {"checks": {*ALWAYS, "uninit"}}),
]


def from_flags(*words):
    return parse(device_parser("kernel", "", ""), words)[0]


@pytest.mark.parametrize(("name", "value", "expected"), OCLGRIND, ids=[row[0] for row in OCLGRIND])
def test_each_oclgrind_flag_and_variable_has_its_effect(name, value, expected):
    assert from_flags(f"--{name}", *filter(None, [value])) == Settings(**expected)
    for prefix in ("OCLGRIND_", "CLSCOPE_"):
        variable = prefix + name.upper().replace("-", "_")
        if variable != "CLSCOPE_NUM_THREADS":
            assert from_environment({variable: value or "1"}) == Settings(**expected)


def test_oclgrinds_short_flags_work():
    assert from_flags("-q", "-i") == Settings(quick=True, interactive=True)


def test_an_oclgrind_switch_is_on_only_for_exactly_1():
    assert from_environment({"OCLGRIND_DATA_RACES": "true", "OCLGRIND_QUICK": "0"}) == Settings()


def test_oclgrinds_switches_add_to_an_explicit_list():
    assert from_flags("--check", "arith", "--data-races").checks == {"arith", "races"}


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("VODD_CHECK", "all", {"checks": ALL}),
        ("VODD_CHECK", "mem, races", {"checks": {"mem", "races"}}),
        ("VODD_CHECK", "none", {}),
        ("VODD_LOG", "out.log", {"log": "out.log"}),
        ("VODD_MAX_ERRORS", "5", {"max_errors": 5}),
        ("VODD_MAX_ERRORS", "many", {}),
        ("VODD_THREADS", "2", {"threads": 2}),
        ("VODD_DEBUG", "127.0.0.1:8080", {"debug": True, "debug_address": "127.0.0.1:8080"}),
        ("VODD_CLANG", "clang-15", {"clang": "clang-15"}),
        ("VODD_LLVM_SPIRV", "llvm-spirv-15", {"llvm_spirv": "llvm-spirv-15"}),
    ],
)
def test_each_vodd_variable_has_its_effect_on_the_library(variable, value, expected):
    assert from_environment({variable: value}, LIBRARY_DEFAULTS) == LIBRARY_DEFAULTS._replace(**expected)


def test_a_flag_beats_our_variable_which_beats_an_alias():
    environment = {"CLSCOPE_THREADS": "2", "VODD_THREADS": "3", "OCLGRIND_NUM_THREADS": "4"}
    assert from_environment(environment).threads == 2
    assert from_environment(environment, flags={"threads": ["1"]}).threads == 1


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("all,overflow", ALL | {"overflow"}),
        ("all,-uninit", ALL - {"uninit"}),
        ("-uninit", ALL - {"uninit"}),
        ("uniform-writes", {"races", "uniform-writes"}),
        ("none", set()),
    ],
)
def test_a_list_of_checks_adds_and_takes_away(text, checks):
    assert from_flags("--check", text).checks == checks


def test_checks_given_twice_add_up():
    assert from_flags("--check", "mem", "--check", "races").checks == {"mem", "races"}


@pytest.mark.parametrize(
    ("flag", "value", "complaint"),
    [
        ("--check", "racs", "there is no check `racs`"),
        ("--check", ",", "name at least one check"),
        ("--threads", "0", "not a whole number from 1"),
        ("--max-errors", "1e3", "not a whole number"),
        ("--error-exitcode", "256", "from 0 to 255"),
        ("--timeout", "nan", "not a positive number"),
        ("--engine", "fast", "not one of compiled, interpreter"),
        ("--report", "out.txt", "must end in .json, .sarif or .html"),
        ("--debug-address", "8080", "not HOST:PORT"),
    ],
)
def test_a_bad_value_is_refused_by_the_name_of_its_flag(flag, value, complaint):
    with pytest.raises(UserError, match=f"^{flag}: .*{complaint}"):
        from_flags(flag, value)


def test_a_bad_variable_is_refused_by_its_own_name():
    with pytest.raises(UserError, match=r"^OCLGRIND_MAX_WGSIZE: `big`"):
        from_environment({"OCLGRIND_MAX_WGSIZE": "big"})


def test_settings_survive_a_trip_through_the_environment():
    words = "--check all,api --kernel a*,b --timeout 0.000000125 --report a.json --report b.html --quick"
    settings = from_flags(*words.split())
    assert from_environment(to_environment(settings), LIBRARY_DEFAULTS) == settings


def test_every_field_has_one_row_in_the_table():
    assert sorted(setting.field for setting in SETTINGS if setting.field) == sorted(
        {*Settings._fields} - {"is_launcher"}
    )


@pytest.mark.parametrize("separator", [["--"], []])
def test_the_programs_own_options_are_left_to_it(separator):
    words = ["--build-options", "-DN=1", "-q", *separator, "./app", "--threads", "9", "--"]
    settings, _, program = parse_with_program(device_parser("run", "", ""), words)
    assert settings == Settings(build_options="-DN=1", quick=True)
    assert program == ["./app", "--threads", "9", "--"]
