"""Rules that hold for some releases only, and the way from one release to a later one."""

import pytest

from tests.unit.config.launches import judged, only

SKIP_CHECK = "write-only-skip-check"


@pytest.mark.parametrize(
    ("version", "starts"),
    [("3.5.16", False), ("3.5.31", False), ("3.5.32", True), ("3.6.12", False), ("3.6.13", True), ("3.7.0", True)],
)
def test_skipping_the_v2_check_came_in_a_patch_of_each_branch(version, starts):
    config = judged(args=[f"--v2-deprecation={SKIP_CHECK}"], version=version)
    assert config.starts is starts
    for problem in config.problems:
        allowed = problem.summary.partition("it takes one of")[2]
        assert "write-only-drop-data" in allowed and SKIP_CHECK not in allowed
        assert not problem.edits


@pytest.mark.parametrize(("version", "starts"), [("3.5", True), ("3.6", False), ("3.7", False)])
def test_not_yet_ends_with_3_5(version, starts):
    assert judged(args=["--v2-deprecation=not-yet"], version=version).starts is starts


@pytest.mark.parametrize(("version", "stage"), [("3.5.16", SKIP_CHECK), ("3.5", "soon"), ("3.6", "not-yet")])
def test_a_config_file_may_name_any_stage(version, stage):
    assert judged(yaml=f"v2-deprecation: {stage}\n", version=version).starts


@pytest.mark.parametrize("stage", ["write-only", "write-only-drop-data", "gone"])
def test_the_v2_api_excludes_every_later_stage(stage):
    assert only(judged(args=["--enable-v2", f"--v2-deprecation={stage}"])) == ("conflict", "critical", "advice", {})
    assert judged(args=["--enable-v2=false", f"--v2-deprecation={stage}"]).problems == ()
    assert judged(args=["--enable-v2", "--v2-deprecation=not-yet"]).problems == ()


@pytest.mark.parametrize(("version", "starts"), [("3.5", False), ("3.6", False), ("3.7.0", True)])
def test_a_socket_path_may_be_advertised_from_3_7(version, starts):
    args = [f"--{name}-client-urls=unix:///run/etcd.sock" for name in ("listen", "advertise")]
    assert judged(args=args, version=version).starts is starts
    assert not judged(args=["--advertise-client-urls=http://:2379"], version=version).starts


@pytest.mark.parametrize("version", ["3.6", "3.7"])
def test_the_fallback_of_etcds_sample_file_is_only_noise(version):
    assert only(judged(yaml="discovery-fallback: proxy\n", version=version))[1] == "info"


@pytest.mark.parametrize(
    ("version", "severity", "words"),
    [
        *((version, "warning", "crc mismatch") for version in ("3.3.21", "3.4.8")),
        *((version, "info", "0700") for version in ("3.3.23", "3.3.24", "3.4.10", "3.4.11", "3.4.12")),
    ],
)
def test_a_faulty_release_is_named_and_is_no_target(version, severity, words):
    config = judged(version=version)
    assert only(config) == ("unsafe_release", severity, "advice", {})
    assert words in config.problems[0].summary
    ahead = judged(version=f"{version[:3]}.1", target=version)
    assert only(ahead)[:2] == ("unsafe_release", "warning")
    assert words in ahead.problems[0].summary


@pytest.mark.parametrize("version", ["3.3.20", "3.3.22", "3.3.25", "3.4.7", "3.4.9", "3.4.13", "3.5.3"])
def test_its_neighbours_are_sound(version):
    assert judged(version=version).problems == ()


@pytest.mark.parametrize(
    ("version", "target", "way"),
    [
        ("3.5.16", "3.7.1", "3.5.33, then to 3.6.14, then to 3.7.1"),
        ("3.5.32", "3.7.1", "3.6.14, then to 3.7.1"),
        ("3.3.11", "3.6.14", "3.4.45, then to 3.5.33, then to 3.6.14"),
        ("3.3.11", "3.5.1", "3.4.45, then to 3.5.33"),
        ("3.5.31", "3.6.14", "3.5.33, then to 3.6.14"),
        ("3.6.10", "3.7.1", "3.6.14, then to 3.7.1"),
    ],
)
def test_the_whole_way_is_given(version, target, way):
    (problem,) = judged(version=version, target=target).problems
    assert (problem.kind.id, problem.severity.value) == ("config.unsafe_release", "warning")
    assert problem.advice == f"Upgrade every member to {way}."


@pytest.mark.parametrize(
    ("version", "target"), [("3.5.32", "3.6"), ("3.6.11", "3.7"), ("3.6.4", "3.6"), ("3.4", "3.5")]
)
def test_a_sound_step_is_quiet(version, target):
    assert judged(version=version, target=target).problems == ()


@pytest.mark.parametrize("given", [{"env": "ETCD_ENABLE_V2=true\n"}, {"args": ["--enable-v2"]}])
def test_the_only_hint_of_v2_keys_stays_until_they_are_gone(given):
    config = judged(**{**given, "env": given.get("env", "") + "ETCD_DATA_DIR=/my data\n"}, target="3.6")
    assert only(config) == ("dropped_setting", "warning", "advice", {})
    assert "v2 keys" in config.problems[0].summary
    assert "`etcdutl check v2store --data-dir '/my data'`" in config.problems[0].advice
    assert judged("ETCD_ENABLE_V2=false\n", target="3.6").problems == ()
