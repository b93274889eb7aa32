"""Comparing runs by their tags."""

from playwright.sync_api import expect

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
    east, north, west = (marker.bounding_box() for marker in plot.locator(".marker").all())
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
    page.get_by_label("Only runs with").fill("direction:180")
    page.keyboard.press("Enter")
    expect(table.locator("b")).to_have_text(["4 mm"])
