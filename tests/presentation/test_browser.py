"""The pages in headless Chromium: the one on PATH."""

import socket
from contextlib import contextmanager
from datetime import timedelta
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from spillover.presentation.console import create_app
from spillover.presentation.report import report
from tests.presentation.made import MARKUP, View, edge, lead, manifest_of, usual

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def tab(browser):
    """A page that must raise no error, and whose requests are noted."""
    with browser.new_page(viewport={"width": 1200, "height": 800}) as page:
        errors, page.requested = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
        assert errors == []


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    analysis, path = usual(), tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report(analysis, manifest_of(analysis, notes=(MARKUP,))), "utf-8")
    with tab(browser) as page:
        page.goto(path.as_uri())
        yield page


def test_report_draws_every_chart_and_fetches_nothing(page):
    expect(page.locator(".chart:has(.main-svg)")).to_have_count(4)
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]


def test_names_stay_text_in_the_page_and_in_labels_and_hovers(page):
    expect(page.locator("#findings .notice")).to_have_text(MARKUP)
    expect(page.locator("#heat-chart .ytick", has_text="<img src=x")).to_have_count(1)
    expect(page.locator("#network-chart .textpoint", has_text="<img src=x")).to_have_count(1)
    node = page.locator("#network-chart .trace:has-text('<img')").last
    names = node.locator(".textpoint").all_text_contents()
    node.locator("path.point").nth([name[0] for name in names].index("<")).hover(force=True)
    expect(page.locator("#network-chart .hovertext")).to_contain_text('onerror="window.ran=1"></script><a href="#x"')
    assert page.locator("main img, .plot a").count() == 0
    assert page.evaluate("window.ran") is None


def test_message_is_blurred_until_the_keyboard_asks_for_it(page):
    page.locator("#findings a[href^='#edge-']").press("Enter")
    text = page.locator("blockquote", has_text="text 3 of alpha")
    expect(text).to_be_visible()
    expect(text).to_have_css("filter", "blur(6px)")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(text).to_have_css("filter", "none")
    expect(page.locator("blockquote", has_text="text 45 of beta")).to_have_css("filter", "blur(6px)")


def test_layer_switches_off_with_the_channels_that_only_it_shows(page):
    names = page.locator("#network-chart .textpoint")
    page.get_by_label("Unproven leads").uncheck()
    expect(names).to_have_count(4)
    page.get_by_label("Relays 1").uncheck()
    expect(names).to_have_count(3)


def test_channels_can_be_sorted_and_searched(page):
    names = page.locator("#channel-table tbody tr:visible th")
    ranked = names.all_text_contents()
    page.get_by_role("button", name="Rank").click()
    expect(names).to_have_text(ranked[::-1])
    page.get_by_label("Find a channel").fill("GAM")
    expect(names).to_have_text(["gamma"])


def test_report_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("#trend-chart").scroll_into_view_if_needed()
    expect(page.locator("#trend-chart .main-svg").first).to_have_attribute(
        "width", str(page.evaluate("document.getElementById('trend-chart').clientWidth"))
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.fixture
def live(browser):
    """A page on a real server, and the view behind it."""
    view = View()
    server = uvicorn.Server(uvicorn.Config(create_app(view), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening, tab(browser) as page:
        thread = Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        page.goto(f"http://127.0.0.1:{listening.getsockname()[1]}/")
        yield page, view
        server.should_exit = True
        thread.join()


def test_live_page_is_honest_in_each_state(live):
    page, view = live
    state = page.locator("#state")
    expect(page.locator("#waiting")).to_contain_text("No message has arrived yet")
    view.latest = usual(simulated=True)
    expect(state).to_have_text("Live")
    expect(page.locator("#network-chart .textpoint")).to_have_count(4)
    expect(page.locator("#simulated")).to_be_visible()

    page.get_by_role("button", name="Pause").click()
    view.fields["now"] = view.latest.network.end + timedelta(hours=5)
    view.latest = usual(leads=[])
    expect(state).to_have_text("Stale")
    expect(page.locator("#warnings")).to_contain_text("The latest message is 5 hours old")
    expect(page.locator(".headline")).to_contain_text("2 edges")

    page.route("**/api/page*", lambda route: route.abort())
    expect(state).to_have_text("Disconnected")
    expect(page.locator("#disconnected")).to_be_visible()
    view.fields["problems"] = (MARKUP,)
    page.unroute_all()
    expect(state).to_have_text("Failing")
    expect(page.locator("#warnings .failing")).to_have_text(f"Failing. {MARKUP}")
    expect(page.locator("#disconnected")).to_be_hidden()


def test_zoom_outlasts_an_update_until_the_reader_undoes_it(live):
    page, view = live
    view.latest = usual()
    chart = page.locator("#trend-chart")

    def shown():
        return chart.evaluate("chart => chart.querySelector('.plot').layout.xaxis.range")

    chart.hover()
    whole = shown()
    chart.locator("[data-title='Zoom in']").click()
    zoomed = shown()
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    view.latest = usual(end=view.latest.network.end + timedelta(hours=12))
    expect(page.locator("#silent-hour")).to_be_attached()
    assert shown() == zoomed
    chart.locator("[data-title='Show everything']").click()
    assert shown()[1] > whole[1]


def test_update_keeps_the_readers_place(live):
    page, view = live
    view.latest = usual()
    page.get_by_label("Find a channel").fill("beta")
    page.get_by_label("Relays 1").uncheck()
    card = page.locator(".edge", has_text="text 3 of alpha")
    card.locator("summary").click()
    card.get_by_role("button", name="Show message").first.click()
    top = card.bounding_box()["y"]

    first = [edge("gamma", "beta"), edge("beta", "gamma")]
    view.latest = usual(leads=[*first, edge("alpha", "beta", (3, 45), lag_minutes=25), lead("gamma", "alpha")])
    view.fields["problems"] = ("A notice that pushes the page down.",)
    expect(card).to_contain_text("lag 25 minutes")
    assert card.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(card.get_by_role("button", name="Hide message")).to_be_focused()
    expect(card.locator("blockquote").first).to_have_css("filter", "none")
    expect(page.get_by_label("Relays 1")).not_to_be_checked()
    expect(page.locator("#channel-table tbody tr:visible th")).to_have_text(["beta"])

    view.latest = usual(leads=first)
    expect(card).to_have_attribute("data-gone", "")
    expect(card.locator(".badge")).to_be_hidden()
    card.locator("summary").click()
    view.latest = usual(leads=first)
    expect(card).to_have_count(0)
