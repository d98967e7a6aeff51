"""The report in Chromium and Firefox: its planner keeps a scenario, prints, and is safe offline."""

import re
import shlex
import shutil
from contextlib import chdir

import pytest

from lcurve.analysis.design.designs import choose_design
from lcurve.question import Question
from lcurve.report.page import planner
from lcurve.report.verdicts import words_for
from tests.deploy.tools import require
from tests.report.browsers import PATIENCE_SECONDS, firefox, text_of_pdf
from tests.report.cubes import AWKWARD_CLASSES, AWKWARD_MODEL, awkward, pilot, stored

pytestmark = pytest.mark.slow

ASKED = {"validate_above": 0.75, "sample_cost": 100, "million_reads_cost": 400}
SETTLED = "body.live #answer[aria-busy=false]"


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = stored(pilot(), tmp_path_factory.mktemp("planner"))
    pilot().lcurve.report(folder / "report.html", **ASKED)
    return folder / "report.html"


def visit(browser, path, **settings):
    """The page, offline, and whatever it asks for or complains of."""
    page, events = browser.new_page(offline=True, **settings), []
    page.set_default_timeout(1000 * PATIENCE_SECONDS)

    def note_request(request):
        if not request.url.startswith(("data:", "blob:", path.as_uri())):
            events.append(request.url)

    page.on("request", note_request)
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append("a script ran"), dialog.dismiss()))
    page.goto(path.as_uri())
    return page, events


@pytest.fixture(scope="module")
def tab(browser, report):
    return visit(browser, report, locale="en-GB")


@pytest.fixture
def page(tab, report):
    """One tab serves every test. None may leave a request or a complaint."""
    page, events = tab
    events.clear()
    page.set_viewport_size({"width": 1280, "height": 740})
    page.goto("about:blank")
    page.goto(report.as_uri())
    page.wait_for_selector(SETTLED)
    yield page
    assert events == []


def change(page, **values):
    page.eval_on_selector_all("#controls details", "all => all.forEach(one => one.open = true)")
    for name, value in values.items():
        field = page.locator(f"[name={name}]")
        if name in ("metric", "prevalence", "validation", "model"):
            field.select_option(value)
        else:
            field.fill(value)
    page.wait_for_selector(SETTLED)


def shown(page):
    parts = ("#verdict", "#headline", "#grant-text", "#design-methods")
    return [*map(page.text_content, parts), page.locator("#details li").all_text_contents()]


def expected(**options):
    design = choose_design(pilot(), Question(**options))
    words = words_for(pilot(), design.inputs, design.question, design)
    return [words.title, words.headline, words.grant, words.methods, words.details]


def column(page, table, place):
    return page.locator(f"#{table} td:nth-child({place})").all_text_contents()


def numbers(texts):
    return [int(re.sub(r"\D", "", text) or 0) for text in texts]


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_text("utf-8")


def test_the_command_that_is_shown_gives_the_answer_that_is_shown(cli, page, report):
    change(page, metric="Balanced accuracy", validate_above="0,68", assurance="90", model="lda")
    change(page, sample_cost="150,50", prevalence="0.05", currency="C$ 's", budget="900k")
    change(page, failure_rate="10%", fixed_cost="7,000", sites="12", site_cost="333.3")
    page.uncheck("[name=reuse_pilot]")
    page.press("[name=validate_above]", "ArrowUp")
    page.wait_for_selector(SETTLED)

    program, *arguments = shlex.split(page.text_content("#command"))
    with chdir(report.parent):
        printed = " ".join(cli(*arguments).out.split())
    title, headline, _, _, details = shown(page)
    assert program == "lcurve"
    assert printed.startswith(f"{title}. {headline}")
    assert "above 0.69" in headline
    assert " ".join(details) in printed
    assert "C$ 's 150.5 a sample" in printed
    for place in (2, 3, 4):
        *parts, total = numbers(column(page, "parts", place))
        assert sum(parts) == total
    assert f"{column(page, 'parts', 4)[-1]}, for {column(page, 'parts', 3)[-1]} new" in headline


def test_the_scenario_outlasts_a_reload_going_back_and_saving(browser, page, tmp_path):
    first = shown(page)
    change(page, metric="AUC", validate_above="0.8", fixed_cost="7,000")
    wanted = expected(**ASKED | {"metric": "auc", "validate_above": 0.8, "fixed_cost": 7000})
    for go in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        go()
        page.wait_for_selector(SETTLED)
        assert shown(page) == wanted

    (tmp_path / "sent.html").write_text(saved(page, "#save-page"), "utf-8")
    for has_script in (True, False):
        settings = {"locale": "de-DE", "java_script_enabled": has_script}
        theirs, events = visit(browser, tmp_path / "sent.html", **settings)
        if has_script:
            theirs.wait_for_selector(SETTLED)
        assert shown(theirs) == wanted
        assert theirs.input_value("[name=fixed_cost]") == "7000"
        assert theirs.is_enabled("[name=budget]") == has_script
        assert theirs.is_visible("#chart svg")
        assert events == []
        theirs.close()

    page.click("#start-again")
    assert shown(page) == first


def test_what_cannot_be_answered_is_named_and_no_control_is_reset(page):
    page.click("#grant button")
    change(page, sample_cost="-5")
    assert page.text_content("#headline").startswith("Cost of a sample: Give a price")
    assert page.text_content("#grant button") == "Copy"
    assert not page.is_visible("#chart")

    change(page, sample_cost="100", metric="PPV for class3", prevalence="0.05")
    change(page, validation="case-control", metric="Accuracy")
    assert page.text_content("#headline").startswith("Prevalence: Accuracy cannot be promised")
    change(page, metric="NPV for class3")
    assert "--prevalence 0.05" in page.text_content("#command")
    assert "--validation-sampling case-control" in page.text_content("#command")

    page.evaluate("location.hash = 'model=withdrawn'")
    page.wait_for_selector("[name=model][aria-invalid]")


def test_a_budget_from_the_table_buys_the_study_of_its_row(page):
    change(page, validate_above="")
    rows = list(zip(*(column(page, "budgets", place) for place in (1, 2, 6)), strict=True))
    assert len(rows) > 2
    for budget, samples, score in rows:
        change(page, budget=budget)
        headline = page.text_content("#headline")
        assert f"train on {samples} samples" in headline
        assert f"at least {score}." in headline


def test_without_its_script_or_its_data_the_page_still_answers(browser, page, report, tmp_path):
    still, _ = visit(browser, report, java_script_enabled=False)
    assert shown(still) == shown(page) == expected(**ASKED)
    assert still.is_visible("#planner img")
    assert still.is_disabled("[name=budget]")
    assert report.stat().st_size < 1e6

    damaged = report.read_text("utf-8").replace('id="planner-data">H4sI', 'id="planner-data">')
    (tmp_path / "damaged.html").write_text(damaged, "utf-8")
    broken, _ = visit(browser, tmp_path / "damaged.html")
    assert "Its data is damaged" in broken.text_content("#still.warning")
    assert shown(broken) == shown(page)


def test_the_decision_is_on_the_first_screen_and_hides_no_control(page):
    assert not re.search(r"\b(lda|nsc|strength|sweep)\b", page.inner_text("#planner"))
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 740})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        box = page.locator("#answer").bounding_box()
        assert box["y"] + box["height"] < 740
        widths = page.eval_on_selector_all(".section img", "all => all.map(one => one.width)")
        assert len(widths) >= 12
        assert min(widths) >= 300

    page.focus("#save-page")
    while not page.evaluate("document.activeElement.name === 'metric'"):
        page.keyboard.press("Shift+Tab")
        answer, focused = (page.locator(each).bounding_box() for each in ("#answer", ":focus"))
        assert focused["y"] >= answer["y"] + answer["height"]


def test_figures_save_as_svg_and_the_chart_names_its_aim(page):
    page.click("#curves summary")
    assert "<svg" in saved(page, "#curves a[download] >> nth=0")
    chart = saved(page, "#save-chart")
    assert 'xmlns="http://www.w3.org/2000/svg"' in chart
    assert "accuracy shown to be above 0.75" in chart


def check_print(text):
    for part in ("Fixed cost", "7123", "--fixed-cost 7123", "Grey lines learnt", "Methods, for"):
        assert part in text
    # The last row of a table that is folded within a folded section.
    last = pilot().lcurve.summary(model="spoiled_k8", N=180, depth="full").estimate.item()
    assert f"{last:.3f} (" in text


def test_print_holds_every_input_and_all_the_evidence(page):
    change(page, fixed_cost="7123")
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = false)")
    check_print(text_of_pdf(page.pdf()))
    assert page.locator("details[open]").count() == 0


def test_firefox_with_decimal_commas_answers_keeps_and_prints(report, tmp_path):
    headline = "document.getElementById('headline').textContent"
    with firefox(tmp_path, "de-DE") as browser:
        browser.call("Navigate", url=f"{report.as_uri()}#fixed_cost=7123")
        browser.wait_for(SETTLED)
        browser.type("[name=budget]", "600,000")
        browser.wait_for(SETTLED)
        assert "can be read in two ways" in browser.value(headline)

        browser.type("[name=budget]", "600.000")
        browser.type("[name=sample_cost]", "150,50")
        browser.wait_for(SETTLED)
        browser.call("Refresh")
        browser.wait_for(SETTLED)
        changed = {"budget": 600_000, "sample_cost": 150.5, "fixed_cost": 7123}
        assert browser.value(headline) == expected(**ASKED | changed)[1]
        check_print(text_of_pdf(browser.pdf()))


def test_awkward_names_stay_text(browser, monkeypatch, tmp_path):
    monkeypatch.setattr(planner, "other_questions", lambda *_: [])
    options = {"metric": "auc", "label": AWKWARD_CLASSES[1], "model": AWKWARD_MODEL}
    path = tmp_path / "report.html"
    awkward().lcurve.report(path, target=0.6, sample_cost=1, currency="<b>", **options)
    page, events = visit(browser, path)
    page.wait_for_selector(SETTLED)
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    change(page, currency='"><i>x</i>')
    path.write_text(saved(page, "#save-page"), "utf-8")
    page.reload()
    page.wait_for_selector(SETTLED)
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")

    assert events == []
    assert page.locator("main :is(script, b, i, img:not([src^='data:']))").count() == 0
    assert page.eval_on_selector_all("img", "all => all.every(one => one.naturalWidth)")
    assert '"><i>x</i>' in page.text_content("#chart")
    assert {AWKWARD_MODEL, AWKWARD_CLASSES[1]} < set(shlex.split(page.text_content("#command")))
    text = page.inner_text("main")
    for name in (AWKWARD_MODEL, *AWKWARD_CLASSES[:2], "@<b>gene"):
        assert name in text
    assert "\x1b" not in text
