"""What holds for every view: users' text, keys, themes and polling."""

from playwright.sync_api import expect

from support.dashboard import card, commit, held, rows, run_names

AWKWARD = '<b>x</b> a"b =1+1 板 &amp; #?/%'
LONG = "w" * 1024


def test_users_text_stays_text_and_fits_a_phone_in_every_view(daemon, page):
    override = {"parts": ["*"], "dwell_s": 0.05, "reason": AWKWARD}
    for text in (LONG, AWKWARD):
        opening = {"name": text, "engine": text, "tags": {text: text}}
        daemon.record({**opening, "policy": {"overrides": [override]}}, held(0.015, text, LONG[1:]))

    def check(showing):
        expect(showing).to_contain_text(AWKWARD)
        expect(page.locator(".loading")).to_have_count(0)
        expect(page.locator("b:text-is('x')")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(daemon.url)
    check(run_names(page).first)
    rows(page, "Runs").first.locator(".tag").click()
    expect(run_names(page)).to_have_text([AWKWARD])
    run_names(page).click()
    check(rows(page, "Causes").first)
    expect(page).to_have_title(f"{AWKWARD} · simhealth")
    rows(page, "Causes").first.locator(".row-link").click()
    check(rows(page, "Contacts"))
    page.get_by_role("link", name="Causes").click()
    check(page.get_by_role("table", name="Causes"))
    page.get_by_role("link", name="Compare").click()
    page.get_by_label("Columns").select_option(AWKWARD)
    check(page.get_by_role("table").locator("thead"))


def test_the_keyboard_alone_goes_down_to_an_episode_and_back(daemon, page):
    daemon.record({"name": "deep"}, held(0.015))
    daemon.record({"name": "calm"}, held(0))
    page.goto(daemon.url)
    expect(run_names(page)).to_have_count(2)
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(rows(page, "Causes")).to_have_count(3)
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(card(page, "What went wrong")).to_contain_text("link ↔ table")
    page.keyboard.press("u")
    expect(page.get_by_role("heading", level=1)).to_have_text("deep")
    page.keyboard.press("u")
    expect(run_names(page)).to_have_count(2)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("/junk")
    expect(page.get_by_label("Search")).to_have_value("junk")


def test_the_theme_follows_the_system_until_it_is_chosen(daemon, page):
    light, dark = "rgb(245, 246, 248)", "rgb(15, 18, 23)"
    page.goto(daemon.url)
    expect(page.locator("html")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.get_by_role("button", name="Dark theme")).to_be_visible()
    expect(page.locator("html")).to_have_css("background-color", light)


def test_a_link_to_nothing_says_so(daemon, page):
    run = daemon.record({}, held(0))
    for path, words in [
        ("elsewhere", "no such page"),
        ("runs/gone%", "gone%"),
        (f"runs/{run}/worlds/7", "world"),
        (f"runs/{run}/worlds/0/episodes/3", "episode"),
    ]:
        page.goto(f"{daemon.url}/#/{path}")
        expect(page.locator(".blank")).to_contain_text(words)


def test_a_run_that_is_not_moving_costs_one_request_a_poll(daemon, page):
    with daemon.connect() as connection:
        run = connection.ask({"type": "open"})["run"]
        commit(connection, *held(0.002))
        paths = []
        page.on("request", lambda request: paths.append(request.url))
        page.goto(f"{daemon.url}/#/runs/{run}")
        expect(rows(page, "Causes")).to_have_count(2)
        polled = f"{daemon.url}/v1/runs/{run}"
        while paths.count(polled) < 3:
            page.wait_for_event("request")
    others = [path for path in paths if path.startswith(f"{polled}/") or "/causes" in path]
    assert len(others) == len(set(others)) == 4
