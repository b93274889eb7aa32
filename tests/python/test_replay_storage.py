"""What a replay stores: the bulk once, each failure's own edits, and nothing past the quota."""

import subprocess
import warnings

import mujoco
import numpy as np
import pytest

import simhealth
from support.bulky import bulky_model, mjb, randomise
from support.daemon import SIMHEALTH, Daemon, wait_for

# In an attachment message, after its size, its type, five numbers and the name's length.
NAME_AT = 4 + 1 + 36 + 4


def fail(watch, model, data, world=0):
    """Returns the episode that failed, and its model's file."""
    mujoco.mj_resetData(model, data)
    watch.reset(world)
    assert not watch.step(1000, world=world)
    return watch.health(world)["episode"], mjb(model)


def replay_command(daemon, run, world, episode, *more):
    command = [SIMHEALTH, "replay", run, "--world", str(world), "--episode", str(episode), *more]
    return subprocess.run(command, env=daemon.env, capture_output=True, text=True)


def assert_replays(daemon, run, episode, saved, folder, world=0):
    replay_command(daemon, run, world, episode, "--out", folder)
    assert (folder / "model.mjb").read_bytes() == saved
    assert simhealth.replay(folder)["identical"]


def attachments(daemon, run, episode, world=0):
    incident = daemon.get(f"/v1/runs/{run}/worlds/{world}/incident?episode={episode}")
    return {each["name"]: each for each in incident["attachments"]}


def attached_bytes(recording):
    """Of the recording's attachment messages, which are of type 5, but for those of clips."""
    stream, at, total = recording.read_bytes(), 8, 0
    while at < len(stream):
        size = int.from_bytes(stream[at : at + 4], "little")
        name = stream[at + NAME_AT :][:4]
        total += size * (stream[at + 4] == 5 and name != b"clip")
        at += 4 + size
    return total


def raise_one_height(model):
    model.hfield_data[20 * 40 + 20] += 0.5


def move_one_vertex(model):
    model.mesh_vert[-77, 1] += 1e-3


def grow_the_rock(model):
    model.mesh_vert[: model.mesh_vertnum[0]] *= 1.01


def repaint(model):
    model.tex_data[1000:40000] ^= 0x55


def test_every_edit_is_in_its_own_failures_model(daemon, tmp_path):
    model, random = bulky_model(statue_rings=60), np.random.default_rng(1)
    data, failures = mujoco.MjData(model), []
    edits = [None, None, raise_one_height, None, move_one_vertex, grow_the_rock, repaint]
    with simhealth.watch(model, data, server=daemon.server) as w:
        for edit in edits:
            randomise(model, random)
            if edit:
                edit(model)
            failures.append(fail(w, model, data))
    for episode, saved in failures:
        assert_replays(daemon, w.run, episode, saved, tmp_path / "out")
    listed = [attachments(daemon, w.run, episode) for episode, _ in failures]
    assert ["bulk.zst" in each for each in listed] == [False] * 2 + [True] * 5
    assert len({each["model.mjb.zst"]["size_bytes"] for each in listed}) == 1
    assert all(each["bulk.zst"]["size_bytes"] < 10_000 for each in listed[2:6])


def test_one_vertex_of_a_solid_mesh_is_noticed_among_megabytes(daemon, tmp_path):
    model = bulky_model(statue_rings=300, rock_rings=60)
    assert model.mesh_vert.nbytes > 1 << 20
    data = mujoco.MjData(model)
    with simhealth.watch(model, data, server=daemon.server) as w:
        fail(w, model, data)
        model.mesh_vert[777, 1] += 1e-4
        episode, saved = fail(w, model, data)
    assert_replays(daemon, w.run, episode, saved, tmp_path / "out")


def test_worlds_with_models_of_their_own_share_what_they_can(daemon, tmp_path):
    models = [
        bulky_model(),
        bulky_model(mass_kg=400),
        bulky_model(rock_name="a rock with a longer name"),
        bulky_model(rock_rings=14),
        bulky_model(),
    ]
    random = np.random.default_rng(2)
    models[4].hfield_data[:] = random.uniform(size=1600)
    datas, failures = [mujoco.MjData(model) for model in models], []
    recording = tmp_path / "run.bin"
    with simhealth.watch(models, datas, record=recording) as w:
        for _ in range(2):
            for world, (model, data) in enumerate(zip(models, datas, strict=True)):
                randomise(model, random)
                failures.append((world, *fail(w, model, data, world)))
    subprocess.run([SIMHEALTH, "send", recording, "--run", w.run], env=daemon.env, check=False)
    states_bytes = 0
    for world, episode, saved in failures:
        assert_replays(daemon, w.run, episode, saved, tmp_path / "out", world)
        listed = attachments(daemon, w.run, episode, world)
        assert ("bulk.zst" in listed) == (world >= 3)
        states_bytes += listed["states.zst"]["size_bytes"]
    assert attached_bytes(recording) - states_bytes < 1.25 * listed["model.mjb.zst"]["size_bytes"]


def test_attachments_replay_as_downloaded_and_a_wrong_piece_is_named(daemon, tmp_path):
    def download(run, episode):
        listed = attachments(daemon, run, episode)
        return {name: daemon.request(each["url"])[2] for name, each in listed.items()}

    def replay(files):
        for name in ("model.mjb.zst", "states.zst", "bulk.zst"):
            (tmp_path / name).unlink(missing_ok=True)
            if files[name] is not None:
                (tmp_path / name).write_bytes(files[name])
        return simhealth.replay(tmp_path)

    runs = []
    for mass_kg in (400, 500):
        model = bulky_model(mass_kg=mass_kg)
        data = mujoco.MjData(model)
        with simhealth.watch(model, data, server=daemon.server) as w:
            fail(w, model, data)
            raise_one_height(model)
            episode, _ = fail(w, model, data)
        runs.append(download(w.run, episode))
    files, other = runs
    assert replay(files)["identical"]
    with pytest.raises(ValueError, match=r"bulk\.zst: it is missing"):
        replay({**files, "bulk.zst": None})
    for name in ("model.mjb.zst", "bulk.zst"):
        with pytest.raises(ValueError, match=f"{name}: it is not the one"):
            replay({**files, name: other[name]})
        with pytest.raises(ValueError, match=f"{name}: it is cut short"):
            replay({**files, name: files[name][:-9]})


@pytest.mark.parametrize("quota", ["100KiB", "360KiB"], ids=["for the model", "for the states"])
def test_a_full_quota_is_told_once_and_nothing_more_is_built(quota, tmp_path):
    model = bulky_model()
    data = mujoco.MjData(model)
    with Daemon(tmp_path, "--max-attachments", quota) as daemon:
        with (
            warnings.catch_warnings(record=True) as told,
            simhealth.watch(model, data, server=daemon.server) as w,
        ):
            warnings.simplefilter("always")
            failures = []
            while not told:
                failures.append(fail(w, model, data))
                assert w.sync() and len(failures) < 50
            later = [fail(w, model, data)[0] for _ in range(3)]
        (warning,) = told
        assert "quota" in str(warning.message) and "--max-attachments" in str(warning.message)
        assert (len(failures) > 1) == (quota == "360KiB")
        for episode, saved in failures[-2:-1]:
            assert_replays(daemon, w.run, episode, saved, tmp_path / "out")
        for episode in later:
            listed = attachments(daemon, w.run, episode)
            assert {name: each["state"] for name, each in listed.items()} == {
                "clip": "over_quota",
                "states.zst": "over_quota",
            }
        for episode in (failures[-1][0], later[-1]):
            assert "used up its quota" in replay_command(daemon, w.run, 0, episode).stderr


def test_replays_resume_when_there_is_room_again(tmp_path):
    model = bulky_model()
    data = mujoco.MjData(model)
    with (
        Daemon(tmp_path, "--max-attachments", "1KiB") as daemon,
        warnings.catch_warnings(action="ignore"),
        simhealth.watch(model, data, server=daemon.server) as w,
    ):
        fail(w, model, data)
        assert w.sync()
        daemon.stop()
        daemon.arguments = ()
        daemon.start()
        w.reset()
        wait_for(w.sync, "the run to resume")
        episode, saved = fail(w, model, data)
        assert w.sync()
        assert_replays(daemon, w.run, episode, saved, tmp_path / "out")


def test_a_quota_that_the_last_failure_fills_is_told_at_the_close(tmp_path):
    model = bulky_model()
    data = mujoco.MjData(model)
    with (
        Daemon(tmp_path, "--max-attachments", "1KiB") as daemon,
        pytest.warns(simhealth.DaemonWarning, match="quota"),
        simhealth.watch(model, data, server=daemon.server) as w,
    ):
        fail(w, model, data)


def test_a_failure_replays_after_the_one_that_brought_its_model_has_aged_out(tmp_path):
    model = bulky_model()
    data = mujoco.MjData(model)
    with (
        Daemon(tmp_path, "--max-age", "3s") as daemon,
        simhealth.watch(model, data, server=daemon.server) as w,
    ):
        first, _ = fail(w, model, data)
        w.reset()
        w.sync()
        wait_for(lambda: daemon.get(f"/v1/runs/{w.run}/episodes")["sample"])
        assert "older than max-age" in replay_command(daemon, w.run, 0, first).stderr
        episode, saved = fail(w, model, data)
        w.sync()
        assert_replays(daemon, w.run, episode, saved, tmp_path / "out")


def test_replay_takes_the_latest_failure_that_a_sample_has_kept(tmp_path):
    models = [bulky_model(), bulky_model()]
    datas = [mujoco.MjData(model) for model in models]
    with Daemon(tmp_path, "--keep-failures", "1") as daemon:
        with simhealth.watch(models, datas, server=daemon.server) as w:
            for _ in range(12):
                for world in range(2):
                    fail(w, models[world], datas[world], world)
        wait_for(lambda: len(daemon.get(f"/v1/runs/{w.run}/episodes")["episodes"]) == 2)
        for number, more in enumerate(([], ["--world", "0"], ["--world", "1"])):
            folder = tmp_path / f"out{number}"
            command = [SIMHEALTH, "replay", w.run, "--out", folder, *more]
            subprocess.run(command, env=daemon.env, capture_output=True)
            assert simhealth.replay(folder)["identical"]
        last = daemon.get(f"/v1/runs/{w.run}/worlds/0")["episode"]
        assert "with 2 of the 24 that failed" in replay_command(daemon, w.run, 0, last).stderr


def test_content_that_the_daemon_has_let_go_is_sent_again(tmp_path):
    """The daemon holds on to only the latest content that was used once, so not the first bulk."""
    model = bulky_model()
    data = mujoco.MjData(model)
    with (
        Daemon(tmp_path, "--max-age", "3s") as daemon,
        simhealth.watch(model, data, server=daemon.server) as w,
    ):
        for height in (None, 0.25, 0.5):
            if height:
                model.hfield_data[0] = height
            fail(w, model, data)
        w.reset()
        w.sync()
        wait_for(lambda: not daemon.get(f"/v1/runs/{w.run}/episodes")["episodes"])
        model.hfield_data[0] = 0.25
        # The first finds it gone, the next one's acknowledgement says so, and the third sends it.
        for _ in range(3):
            episode, saved = fail(w, model, data)
            w.sync()
        assert_replays(daemon, w.run, episode, saved, tmp_path / "out")
