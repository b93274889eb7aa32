"""The embedded files. The sanitized builds leave the dashboard out, and so cover that case."""

import json

import pytest

from support.daemon import BUILD


@pytest.mark.asan
def test_the_daemon_serves_the_dashboard_with_its_licences_or_says_it_has_none(daemon):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    [built] = [option["value"] for option in options if option["name"] == "dashboard"]
    status, headers, page = daemon.request("/")
    assert status == 200
    if built:
        assert headers.get_content_type() == "text/html"
        assert daemon.request("/app.js")[2].count(b"Permission is hereby granted") == 2
    else:
        assert b"built without its dashboard" in page
