"""Finding things on the dashboard as a reader does, and episodes for it to show."""

import contextlib

from support.daemon import PATIENCE_S, frame, wait_for


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def run_names(page):
    return rows(page, "Runs").locator(".row-link")


def held(depth_m, a="link", b="table", world=0):
    """Two parts at one depth for 0.1 s: past 1 mm it warns, and past 10 mm it fails by dwell."""
    return [frame(step / 20, (a, b, depth_m), world=world) for step in range(3)]


def reset(world=0):
    return {"type": "reset", "world": world}


def commit(connection, *messages):
    connection.send(*messages)
    assert connection.ask({"type": "sync"})["type"] == "ack"


@contextlib.contextmanager
def answers_held(page, pattern):
    """Requests that match wait until the block ends, as for a slow daemon."""
    waiting, is_holding = [], True
    page.route(pattern, lambda route: waiting.append(route) if is_holding else route.continue_())
    yield waiting
    # A pattern that matches nothing would leave the test to luck.
    wait_for(lambda: page.wait_for_timeout(10) or waiting, f"a request for {pattern}")
    is_holding = False
    for route in waiting:
        route.continue_()


@contextlib.contextmanager
def other_browser(page, **options):
    """A tab with storage of its own, such as a colleague's."""
    with page.context.browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        yield context.new_page()
