import pytest

from retry_noop import Settings, SettingsError, dsh_patch


def test_the_defaults():
    assert Settings().rules == ("same-mode", "narrower-mode")
    assert Settings().tools == ("bash", "pwsh", "write", "edit", "run_code", "apply_patch")


def test_spacing_case_order_and_repeats_do_not_matter():
    assert Settings(" Narrower-Mode, same-mode,same-mode,", "DEFAULT, bash") == Settings()


def test_all_leaves_out_the_rule_for_wider_requests():
    assert len(Settings(["ALL"]).rules) == 6
    assert Settings("all,unexplained-request").rules[6:] == ("unexplained-request",)


def test_a_list_that_starts_with_a_sign_starts_from_the_defaults():
    assert Settings("+no-request", ["-bash", "+ mine"]) == Settings(
        "default,no-request", "pwsh,write,edit,run_code,apply_patch,mine"
    )
    assert "narrower-mode" not in Settings("all,-narrower-mode").rules
    assert dsh_patch("+no-request") == dsh_patch("default,no-request")


def test_dsh_patch_takes_a_settings_or_its_arguments_but_not_both():
    settings = Settings("all", "bash", 7)
    assert dsh_patch(settings) == dsh_patch("all", "bash", 7)
    assert dsh_patch(settings) != dsh_patch()
    with pytest.raises(SettingsError, match="not both"):
        dsh_patch(settings, tools="write")


@pytest.mark.parametrize("make", [Settings, dsh_patch])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"rules": "same"}, "unknown rule 'same'; choose from same-mode, "),
        ({"rules": "-narower-mode"}, "unknown rule 'narower-mode'"),
        ({"rules": " , "}, "rules is empty"),
        ({"rules": 3}, "must be a list of names, not 3"),
        ({"tools": ["bash", None]}, "holds None"),
        ({"tools": "all"}, "'all' is not a tool's name"),
        ({"tools": "bash write"}, "'bash write' is not a tool's name"),
        ({"max_trail_mb": 0}, "from 0.1 up, not 0"),
        ({"max_trail_mb": float("nan")}, "not nan"),
    ],
)
def test_a_bad_setting_names_the_cause(make, given, cause):
    with pytest.raises(SettingsError, match=cause):
        make(**given)
