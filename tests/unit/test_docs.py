"""The manual, the roles' specs and the code say the same."""

import re
from dataclasses import fields

import pytest
import yaml

from plugins.plugin_utils._core.inventory.options import PREFIX, Options, read_options
from tests.tools import argument_specs, findings_page
from tests.tools.installing import CHECKOUT

VARIABLES = {PREFIX + option.name for option in fields(Options)}
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")), *sorted(CHECKOUT.glob("roles/*/README.md"))]
FAMILIES = "config|cert|network|member|host|node|apiserver|probe|client|storage|log|installer|preflight"


def test_the_page_of_findings_is_current():
    assert findings_page.PAGE.read_text() == findings_page.page(), "run `make docs`"


def test_every_finding_is_described_and_in_a_known_family():
    for kind in findings_page.all_kinds():
        assert re.fullmatch(rf"({FAMILIES})\.[a-z0-9_]+", kind.id)
        assert kind.symptom and kind.cause and kind.fix


def test_every_variable_is_documented_with_its_default():
    rows = dict(
        re.findall(r"^\| `(raftmend_\w+)` \| *`?(.*?)`? *\|", (CHECKOUT / "docs/variables.md").read_text(), re.M)
    )
    assert set(rows) == VARIABLES
    assert read_options({name: yaml.safe_load(default) for name, default in rows.items()}) == Options()


@pytest.mark.parametrize("role", sorted(CHECKOUT.glob("roles/*")), ids=lambda path: path.name)
def test_a_roles_spec_has_the_real_defaults(role):
    entry_points = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    options = {name: spec for entry in entry_points.values() for name, spec in entry.get("options", {}).items()}
    defaults = {name: spec.get("default") for name, spec in options.items() if name.startswith(PREFIX)}
    assert read_options(defaults) == Options()
    assert (role / "README.md").exists()
    spec = role / "meta/argument_specs.yml"
    assert spec.read_text() == argument_specs.filled_in(spec), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(CHECKOUT)))
def test_a_page_links_to_what_exists(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], name


def test_every_variable_is_in_a_roles_spec():
    specs = "".join(path.read_text() for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml"))
    assert set(re.findall(r"^ +(raftmend_\w+):", specs, re.M)) == VARIABLES
