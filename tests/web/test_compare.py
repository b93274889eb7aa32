"""Comparing runs by their tags."""

import math

from playwright.sync_api import expect

from support.daemon import frame
from support.dashboard import held, rows, run_names


def test_directions_get_a_polar_plot_and_a_cell_leads_to_its_runs(daemon, page):
    page.goto(f"{daemon.url}/#/compare")
    expect(page.get_by_text("Nothing to compare.")).to_be_visible()
    for seed, (direction, depth_m) in enumerate([(0, 0.002), (90, 0.012), (180, 0.004)]):
        tags = {"direction": direction, "seed": seed, "solver": "newton"}
        daemon.record({"name": f"push {direction}", "tags": tags}, held(depth_m))

    page.reload()
    page.get_by_label("Rows").select_option("direction")
    page.get_by_label("Columns").select_option("solver")
    table = rows(page, "Comparison")
    expect(table.locator("b")).to_have_text(["2 mm", "12 mm", "4 mm"])
    expect(table.filter(has_text="past its limit").locator("td").first).to_have_text("90")
    plot = page.get_by_role("img", name="Peak depth by direction")
    expect(plot.locator(".marker").first).to_have_text("solver newton at 0°: 2 mm")
    boxes = [marker.bounding_box() for marker in plot.locator(".marker").all()]
    east, north, west = ({"x": box["x"] + box["width"] / 2, "y": box["y"]} for box in boxes)
    assert west["x"] < north["x"] < east["x"]
    assert north["y"] < east["y"]
    assert round((north["x"] - west["x"]) / (east["x"] - north["x"]), 1) == 2

    table.get_by_role("link", name="12 mm").click()
    expect(run_names(page)).to_have_text(["push 90"])
    page.go_back()
    expect(plot).to_be_visible()
    page.get_by_label("Rows").select_option("seed")
    expect(table.locator(".label")).to_have_text(["0", "1", "2"])
    expect(plot).to_have_count(0)
    page.get_by_label("Search runs").fill("push direction=180 ")
    expect(table.locator("b")).to_have_text(["4 mm"])


def test_each_engine_and_engine_tag_has_a_column_that_leads_to_its_own_runs(daemon, page):
    daemon.record({"run": "old", "name": "a", "engine": "mujoco 3.1"}, held(0.001))
    daemon.record({"run": "new", "name": "a", "engine": "mujoco 3.15.0"}, held(0.002))
    for contact, depth_m in (("soft", 0.008), ("stiff", 0.004)):
        opening = {"run": contact, "name": "a", "engine": "mujoco 3.1", "tags": {"engine": contact}}
        daemon.record(opening, held(depth_m))
    page.goto(f"{daemon.url}/#/compare?cols=engine")
    table = page.get_by_role("table", name="Comparison")
    expect(table.locator("th")).to_contain_text(["name", "3.1", "3.15.0"])
    expect(page.get_by_text("ask for tag:engine")).to_be_visible()
    table.get_by_role("link", name="8 mm").click()
    expect(rows(page, "Runs").locator("code")).to_have_text(["stiff", "soft", "old"])
    page.go_back()
    page.get_by_label("Columns").select_option("tag:engine")
    expect(table.locator("b")).to_have_text(["8 mm", "4 mm"])
    table.get_by_role("link", name="8 mm").click()
    expect(rows(page, "Runs").locator("code")).to_have_text(["soft"])


def test_a_failed_world_is_marked_however_good_its_figure(daemon, page):
    daemon.record({"name": "blown"}, [frame(0, faults=[{"flag": "DIVERGED"}])])
    daemon.record({"name": "calm"}, held(0.002))
    allowed = {"overrides": [{"parts": ["foot"], "limit_m": 0.04, "thin_part": False}]}
    both = [frame(t_s, ("foot", "floor", 0.03), ("link", "table", 0.012)) for t_s in (0, 0.1, 0.2)]
    daemon.record({"name": "masked", "policy": allowed}, both)
    page.goto(f"{daemon.url}/#/compare")
    expect(rows(page, "Comparison")).to_have_text(
        ["blown0 mm1 failed1 world", "calm2 mm1 world", "masked30 mm1 failed1 world"]
    )
    page.get_by_label("Metric").select_option("lean_ratio")
    expect(page.get_by_text("2 of their worlds failed")).to_be_visible()


# The least distance from the centre of any point along a path.
NEAREST = """(path) => Math.min(...Array.from({length: 200}, (_, step) => {
    const {x, y} = path.getPointAtLength(path.getTotalLength() * step / 200);
    return Math.hypot(x, y);
}))"""


def test_close_values_lie_apart_and_only_directions_are_plotted(daemon, page):
    for index, depth_m in enumerate([0.01014, 0.0105, 0.01069]):
        tags = {"push_deg": 120 * index, "load_kg": 120 * index, "triangles": 100 * 5**index}
        daemon.record({"tags": tags}, [frame(0, ("a", "b", depth_m))])
    page.goto(f"{daemon.url}/#/compare?rows=push_deg")
    plot = page.get_by_role("img", name="Peak depth by direction")
    expect(plot.locator(".marker")).to_have_count(3)
    places = [marker.get_attribute("transform") for marker in plot.locator(".marker").all()]
    radii = [math.hypot(*map(float, place[len("translate(") : -1].split())) for place in places]
    assert radii[0] + 15 < radii[1] < radii[2] - 15
    assert plot.locator(".outline").evaluate(NEAREST) > float(
        plot.locator(".limit").get_attribute("r")
    )
    expect(page.get_by_text("the centre is")).to_be_visible()

    for key, last in (("triangles", "2500"), ("load_kg", "240")):
        page.get_by_label("Rows").select_option(key)
        expect(rows(page, "Comparison").last).to_contain_text(last)
        expect(plot).to_have_count(0)
    page.get_by_role("button", name="Plot as directions").click()
    expect(plot).to_be_visible()
