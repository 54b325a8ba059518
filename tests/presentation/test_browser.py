"""The pages in headless Chromium: the one on PATH."""

import socket
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from spillover.presentation.report import report
from spillover.runtime.forgetting import forget
from spillover.store.messages import Erasure
from tests.presentation.made import MARKUP, analysis_of, at, edge, manifest_of, messages_of, usual
from tests.presentation.served import alert, labelled

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def tab(browser, **options):
    """A page that must raise no error, and whose requests are noted."""
    with browser.new_page(viewport={"width": 1200, "height": 800}, **options) as page:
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


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def visit(browser, request):
    """Opens a page of a system, by default the usual one, on a real server."""
    with ExitStack() as stack:

        def opened(path, system=None, **options):
            address = stack.enter_context(serving((system or request.getfixturevalue("system")).app))
            page = stack.enter_context(tab(browser, base_url=address, **options))
            page.goto(path)
            return page

        yield opened


def test_console_is_honest_in_each_state(start, visit):
    system = start()
    page, view = visit("/network", system), system.view
    state = page.locator("#state")
    expect(page.locator("#waiting")).to_contain_text("No message has arrived yet")
    system.show(usual(simulated=True))
    expect(state).to_have_text("Live")
    expect(page.locator("#network-chart .textpoint")).to_have_count(4)
    expect(page.locator("#simulated")).to_be_visible()

    page.get_by_role("button", name="Pause").click()
    system.wait(hours=5)
    view.latest = usual(leads=[])
    expect(state).to_have_text("Stale")
    expect(page.locator("#warnings")).to_contain_text("The latest message is 5 hours old")
    expect(page.locator(".headline")).to_contain_text("2 edges")

    page.route("**/network", lambda route: route.abort())
    expect(state).to_have_text("Disconnected")
    expect(page.locator("#disconnected")).to_be_visible()
    view.fields["problems"] = (MARKUP,)
    page.unroute_all()
    expect(state).to_have_text("Failing")
    expect(page.locator("#warnings .failing")).to_have_text(f"Failing. {MARKUP}")
    expect(page.locator("#disconnected")).to_be_hidden()


def test_zoom_outlasts_an_update_until_the_reader_undoes_it(system, visit):
    page, view = visit("/channels"), system.view
    chart = page.locator("#trend-chart")

    def shown():
        return chart.evaluate("chart => chart.querySelector('.plot').layout.xaxis.range")

    chart.hover()
    whole = shown()
    chart.locator("[data-title='Zoom in']").click()
    zoomed = shown()
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    view.latest = usual(end=view.latest.network.end + timedelta(hours=12))
    expect(page.locator(".title")).to_contain_text("4 Jun 2024, 1")
    assert shown() == zoomed
    chart.locator("[data-title='Show everything']").click()
    assert shown()[1] > whole[1]


def test_incident_is_handled_by_keyboard_from_the_password_on(start, visit):
    system = start(labelled(), password="a long password")
    page = visit(f"/incidents/{system.raise_(alert(4000, reason=MARKUP)).id}", system)
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    page.get_by_label("Password").fill("a long password")
    page.keyboard.press("Enter")
    expect(page.locator(".lede")).to_have_text(MARKUP)

    page.get_by_label("A note").fill(MARKUP)
    page.get_by_role("button", name="Acknowledge").press("Enter")
    expect(page.locator("#standing")).to_have_text("Acknowledged")
    with page.expect_download() as download:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert "text 3 of alpha" in download.value.path().read_text("utf-8")
    page.get_by_role("button", name="Mute").press("Enter")
    expect(page.locator("#actions")).to_contain_text("Alpha News is muted until")
    page.get_by_role("button", name="Add note").press("Enter")
    expect(page.locator(".note")).to_contain_text(MARKUP)
    expect(page.get_by_label("A note")).to_be_empty()
    assert page.evaluate("window.ran") is None

    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.get_by_label("Password")).to_be_visible()


def test_times_and_charts_are_in_the_viewers_zone_on_a_phone(system, visit):
    page = visit(f"/alerts/{system.raise_(alert(4000, end=at(4020))).id}", timezone_id="Asia/Tokyo")
    page.set_viewport_size({"width": 360, "height": 700})
    # 4,000 minutes after 1 June is 3 June, 18:40 UTC.
    expect(page.locator(".facts time")).to_have_text(["4 Jun 2024, 03:30", "4 Jun 2024, 03:40", "4 Jun 2024, 04:00"])
    assert page.evaluate("document.querySelector('.plot').layout.shapes[0].x0") == "2024-06-04 03:30"
    for path in ("/", "/network", "/channel?id=gamma"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_slider_goes_back_a_day_and_a_channel_in_the_drawing_opens(system, visit):
    system.put(usual(leads=[edge("gamma", "beta")], end=at(1440)).network, "2024-06-01")
    page = visit("/network")
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator(".headline")).to_contain_text("1 edge is established")
    assert "day=2024-06-01" in page.url
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator(".headline")).to_contain_text("2 edges")
    page.get_by_label("Colour").select_option("community")
    expect(page.locator("#network")).to_contain_text("colour is community")
    page.locator("#network-chart .trace:has(.textpoint)").last.locator("path.point").first.click(force=True)
    expect(page.locator("h1")).to_have_text(f"{MARKUP} too")


def test_message_being_read_outlasts_updates_but_not_its_erasure(start, visit):
    def stream(count):
        return analysis_of(messages_of([("a", minute, 0.1) for minute in range(count)]))

    system = start(stream(20))
    page = visit("/channel?id=a", system)
    message = page.locator(".message", has_text="text 1 of a")
    message.get_by_role("button").click()
    top = message.bounding_box()["y"]
    system.view.fields["problems"] = ("A notice that pushes the page down.",)
    system.show(stream(30))
    expect(message).to_have_attribute("data-gone", "")
    assert message.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(message.get_by_role("button", name="Hide message")).to_be_focused()
    forget(system.settings, Erasure(channel="a", id="1"), lambda _: None)
    expect(message).to_have_count(0)
