"""The embedded files. The sanitized builds leave the dashboard out, and so cover that case."""

import json
import re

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
        texts, paths = {}, ["app.js"]
        while paths:
            texts[paths[0]] = daemon.request(f"/{paths[0]}")[2].decode()
            paths = list(set(re.findall(r'"\./([\w-]+\.js)"', "".join(texts.values()))) - {*texts})
        scripts = "".join(texts.values())
        assert sorted(re.findall(r"/\*! Includes (\w+)", scripts)) == ["preact", "three", "uplot"]
        assert scripts.count("Permission is hereby granted") == 3
    else:
        assert b"built without its dashboard" in page
