"""Several profiles judging the same steps, so that their verdicts can be compared."""

import mujoco

import simhealth

PROFILES = ("training", "standard", "precision")


class Judges:
    """None of them freezes the world, so each sees the whole episode."""

    def __init__(self, model, data, profiles=PROFILES, **policy):
        self.model, self.data = model, data
        self.watches = {
            profile: simhealth.watch(
                model,
                data,
                policy={"profile": profile, "on_fail": "record", **policy},
                server=None,
                replay=False,
            )
            for profile in profiles
        }

    def __enter__(self):
        # By default MuJoCo warns into a file in the working folder.
        self.warn = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda _: None)
        return self

    def __exit__(self, *_):
        mujoco.set_mju_user_warning(self.warn)
        for watch in self.watches.values():
            watch.close()

    def step(self, steps: int = 1) -> None:
        for _ in range(steps):
            mujoco.mj_step(self.model, self.data)
            for watch in self.watches.values():
                watch.observe()

    def end_episode(self) -> dict[str, dict]:
        """Each profile's World."""
        worlds = {profile: watch.health() for profile, watch in self.watches.items()}
        for watch in self.watches.values():
            watch.reset()
        return worlds
