"""The 3D view, in a browser whose WebGL is software."""

import json
import re
import shutil

import mujoco
import numpy as np
import pytest
from playwright.sync_api import expect

from simhealth import watch
from support.daemon import PATIENCE_S, Daemon
from support.dashboard import card
from support.pictures import KINDS, SOFTWARE_WEBGL, Engine, stream

SPACING_PX = 5
NEIGHBOURS = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
# Text goes both ways, since Playwright is slow to carry a long list.
READ_PIXELS = """(canvas, pixels) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
    const at = ([x, y]) => 4 * (y * canvas.width + x);
    return JSON.stringify(JSON.parse(pixels).map(xy => [...data.subarray(at(xy), at(xy) + 4)]));
}"""


@pytest.fixture(scope="module")
def tab(tab):
    browser = tab.context.browser.browser_type.launch(
        executable_path=shutil.which("chromium"), args=SOFTWARE_WEBGL
    )
    drawing = browser.new_page(has_touch=True)
    drawing.set_default_timeout(PATIENCE_S * 1000)
    yield drawing
    browser.close()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("player")) as running:
        yield running


@pytest.fixture
def page(page):
    # Software paints each pixel.
    page.set_viewport_size({"width": 600, "height": 900})
    return page


@pytest.fixture(scope="module")
def stack(daemon):
    return stream(daemon, "stack")


class Picture:
    """What the canvas says that it has painted, once that is no longer `after`."""

    def __init__(self, page, after=None):
        self.canvas = page.get_by_role("application", name="3D view")
        expect(self.canvas).to_have_attribute("data-painted", re.compile("."))
        if after:
            expect(self.canvas).not_to_have_attribute("data-painted", after.text)
        self.text = self.canvas.get_attribute("data-painted")
        painted = json.loads(self.text)
        self.t_s, self.m_per_px = painted["t_s"], painted["m_per_px"]
        self.centre, self.right, self.up = (
            np.array(painted[k]) for k in ("centre_m", "right", "up")
        )
        self.box = self.canvas.bounding_box()
        self.size = np.array([self.box["width"], self.box["height"]], int)

    def place(self, point):
        """Where on the page a point of the engine's world is drawn."""
        across, down = np.array([self.right, -self.up]) @ (point - self.centre) / self.m_per_px
        return self.box["x"] + self.size[0] / 2 + across, self.box["y"] + self.size[1] / 2 + down

    def compare(self, kind):
        """For each side, which pixels of a grid have its colour, and which should have."""
        across, down = (range(SPACING_PX, edge, SPACING_PX) for edge in self.size)
        pixels = np.array([(x, y) for x in across for y in down])
        colours = json.loads(self.canvas.evaluate(READ_PIXELS, json.dumps(pixels.tolist())))
        red, _, blue, alpha = np.array(colours).T
        drawn = np.array([(alpha > 60) & (red > blue), (alpha > 60) & (blue > red + 80)])
        engine = Engine(kind, self.t_s)
        wanted = self._cast(engine, kind, pixels)
        # An outline is smoothed and drawn as a line, so a pixel beside it may go either way.
        for shift in NEIGHBOURS:
            differs = (drawn != wanted).any(axis=0)
            if differs.any():
                beside = self._cast(engine, kind, pixels[differs] + shift)
                agrees = beside == drawn[:, differs]
                wanted[:, differs] = np.where(agrees, beside, wanted[:, differs])
        return list(zip(drawn, wanted, strict=True))

    def _cast(self, engine, kind, pixels):
        forward = np.cross(self.up, self.right)
        offsets = (pixels + 0.5 - self.size / 2) * self.m_per_px
        origins = self.centre + offsets @ [self.right, -self.up] - 20 * forward
        in_a, in_b = (engine.hits(side, origins, forward) for side in (kind.a, kind.b))
        return np.array([in_a, in_b & ~in_a])


def agreement(drawn, wanted):
    return (drawn & wanted).sum() / (drawn | wanted).sum()


@pytest.mark.parametrize("name", KINDS)
def test_the_parts_at_fault_are_drawn_where_the_engine_had_them(daemon, page, name):
    kind = KINDS[name]
    page.goto(stream(daemon, name))
    picture = Picture(page)
    if kind.flag == "DIVERGED":
        # Plain MuJoCo resets itself at the step that blew up.
        picture.canvas.press(",")
        picture = Picture(page, picture)

    a, b = picture.compare(kind)
    assert agreement(*a) > 0.97
    assert 0.002 < a[1].mean() < 0.5, "it opens framed on the part"
    if kind.b == "floor":
        assert not (b[0] & ~b[1] & ~a[1]).any(), "a plane fades, so only its lines are counted"
    elif kind.b:
        assert agreement(*b) > 0.97
    key = page.get_by_role("list", name="Parts at fault")
    expect(key).to_contain_text(kind.a)
    if name == "floor":
        bar = page.locator(".marks .strong .depth").first.bounding_box()
        assert 0 < bar["y"] - picture.box["y"] < picture.size[1] - bar["height"]
    if kind.flag == "CREEP":
        first, last = (Engine(kind, t_s).data.geom(kind.a).xpos for t_s in (0, picture.t_s))
        expect(key).to_contain_text(f"{1e3 * np.linalg.norm(last - first):.3g} mm away")


def test_a_peg_fit_and_a_terrain_both_frame(daemon, page):
    heights_m = {}
    for name, frame in [("fit", "Contact"), ("terrain", "Scene")]:
        page.goto(stream(daemon, name).removesuffix("/episodes/0"))
        expect(page.get_by_role("list", name="Parts at fault")).to_contain_text(KINDS[name].a)
        before = Picture(page)
        page.get_by_role("button", name=frame, exact=True).click()
        picture = Picture(page, before)
        heights_m[name] = picture.m_per_px * picture.size[1]
        drawn, wanted = picture.compare(KINDS[name])[1]
        assert agreement(drawn, wanted) > 0.97 and wanted.mean() > 0.15
    assert heights_m["fit"] < 0.005 and 4 < heights_m["terrain"] < 12


def test_a_click_names_a_part_and_contacts_give_their_figures(daemon, page, stack):
    page.goto(stack)
    picture = Picture(page)
    incident = daemon.get("/v1/runs/stack/worlds/0/incident")
    deepest = incident["contacts"][0]
    force_n = float(f"{deepest['force_n']:.3g}")
    words = f"{1e3 * deepest['depth_m']:.3g} mm · {force_n:,.0f} N"
    expect(page.locator(".marks .label").first).to_have_text(words)
    dot = page.locator(".marks .strong circle").first.bounding_box()
    places = [picture.place(np.array(each["pos_m"])) for each in incident["contacts"]]
    assert min(np.hypot(x - dot["x"] - 3.5, y - dot["y"] - 3.5) for x, y in places) < 2

    picked = page.get_by_role("log", name="Picked part")
    centre = picture.place(Engine(KINDS["stack"], picture.t_s).data.geom("cube").xpos)
    page.mouse.click(*centre)
    expect(picked.locator("b")).to_have_text("cube")
    expect(picked).to_contain_text(f"load {words} along 0, 0, 1")
    page.touchscreen.tap(centre[0], picture.box["y"] + 60)
    expect(picked.locator("b")).to_have_text("load")
    expect(picked).to_contain_text(f"cube {words} along 0, 0, -1")
    picture.canvas.press("Escape")
    expect(picked).to_be_empty()
    picture.canvas.press("p")
    expect(picked.locator("b")).to_have_text("cube")
    for _ in ("load", "floor", "none"):
        page.touchscreen.tap(*centre)
    expect(picked).to_be_empty()


def touch(page, *paths):
    """Drags a finger along each path, all at once."""
    session = page.context.new_cdp_session(page)
    for kind, at in [("touchStart", 0), ("touchMove", 1), ("touchMove", 2)]:
        points = [{"x": path[at][0], "y": path[at][1], "id": id} for id, path in enumerate(paths)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()


def test_mouse_touch_and_keys_turn_and_zoom(page, stack):
    page.goto(stack)
    first = before = Picture(page)
    x, y = first.place(first.centre)

    def drag():
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 60, y)
        page.mouse.up()

    def pinch():
        touch(page, *([(x + side * gap, y) for gap in (20, 40, 60)] for side in (-1, 1)))

    def swipe():
        touch(page, [(x, y), (x + 30, y), (x + 60, y)])

    for turn in [drag, swipe, lambda: first.canvas.press("ArrowRight")]:
        turn()
        now = Picture(page, before)
        assert np.cross(before.right, now.right)[2] < -0.1 and now.m_per_px == before.m_per_px
        before = now
    for zoom in [lambda: page.mouse.wheel(0, -200), pinch, lambda: first.canvas.press("+")]:
        zoom()
        now = Picture(page, before)
        assert now.m_per_px < 0.8 * before.m_per_px
        before = now
    first.canvas.press("f")
    expect(first.canvas).to_have_attribute("data-painted", first.text)


def test_the_picture_the_chart_and_the_url_share_one_moment(daemon, page, stack):
    page.goto(f"{stack}?t=0.1")
    picture = Picture(page)
    time, cursor = page.locator(".transport output"), page.locator(".moment")
    assert picture.t_s == pytest.approx(0.1)
    assert agreement(*picture.compare(KINDS["stack"])[0]) > 0.97

    was_at = cursor.bounding_box()["x"]
    page.get_by_role("button", name="Step on").click()
    expect(time).to_have_text("0.10125 s")
    expect(page).to_have_url(f"{stack}?t=0.10125")
    assert cursor.bounding_box()["x"] > was_at
    picture.canvas.press(",")
    expect(time).to_have_text("0.1 s")

    chart = card(page, "Depth over time").locator(".u-over")
    chart.click(position={"x": 0, "y": 40})
    expect(page.get_by_role("slider", name="Step")).to_have_value("0")
    page.get_by_role("slider", name="Step").press("End")
    expect(page).to_have_url(f"{stack}?t=0.14")

    page.get_by_label("Speed").select_option("1000× slower")
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("slider", name="Step")).to_have_value(re.compile("^[1-8][0-9]?$"))
    page.get_by_label("Speed").select_option("Real time")
    expect(time).to_have_text("0.14 s")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page).to_have_url(f"{stack}?t=0.14")


def test_a_clip_that_is_in_use_stays_while_its_world_goes_on(daemon, page):
    model = mujoco.MjModel.from_xml_path(str(KINDS["stack"].model))
    with watch(model, mujoco.MjData(model), server=daemon.server, run="live") as w:
        w.step(60)
        world = f"{daemon.url}/#/runs/live/worlds/0"
        page.goto(world)
        Picture(page).canvas.press("ArrowLeft")
        expect(page).to_have_url(f"{world}?episode=0&clip=PEN_WARN")
        page.keyboard.press(",")
        expect(page).to_have_url(f"{world}?episode=0&clip=PEN_WARN&t=0.02")
        w.step(60)
        w.reset()
    expect(page.get_by_role("link", name="Next")).to_be_visible()
    expect(page.get_by_role("button", name="PEN_WARN")).to_have_attribute("aria-pressed", "true")
    assert Picture(page).t_s == pytest.approx(0.02)


def test_a_still_picture_is_not_drawn_again(page, stack):
    page.goto(stack)
    picture = Picture(page)
    picture.canvas.evaluate("canvas => delete canvas.dataset.painted")
    for _ in range(2):
        page.wait_for_event("requestfinished")
    assert picture.canvas.get_attribute("data-painted") is None


def test_only_an_episode_with_a_clip_loads_3d_code(daemon, page, stack):
    scripts = []
    page.on("response", lambda answer: answer.url.endswith(".js") and scripts.append(answer))
    page.goto(daemon.url)
    expect(page.get_by_role("table", name="Runs")).to_contain_text("stack")
    assert scripts and not any(b"WebGLRenderer" in script.body() for script in scripts)
    page.goto(stack)
    Picture(page)
    assert b"WebGLRenderer" in scripts[-1].body()


def test_the_clip_is_played_and_downloaded_with_a_token(page, tmp_path, monkeypatch):
    token = "writer-0123456789"
    (tmp_path / "tokens").write_text(f"write {token}\n")
    (tmp_path / "tokens").chmod(0o600)
    monkeypatch.setenv("SIMHEALTH_TOKEN", token)
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        page.goto(stream(daemon, "tunnel"))
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        Picture(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download incident.glb").click()
        path = "/v1/runs/tunnel/worlds/0/incident.glb?episode=0"
        served = daemon.request(path, headers={"Authorization": f"Bearer {token}"})[2]
    assert download.value.suggested_filename == "incident.glb"
    assert download.value.path().read_bytes() == served
