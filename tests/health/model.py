"""The health rules a second time, as plain and slow Python, to hold the daemon to."""

import math
from fnmatch import fnmatchcase
from types import SimpleNamespace

from support import flag_table, measure_table

STANDARD = {
    "warn_m": 0.001, "limit_m": 0.01, "thin_part": True, "dwell_s": 0.1, "hard_checks": 4,
    "clock": "pair", "trust_soft": True, "flex_fails": True, "ignore": [], "on_fail": "freeze",
    "overrides": [], "fits": [], "grasp_m": 0, "escalate": [], **measure_table.DEFAULTS,
}  # fmt: skip
PROFILES = {
    "standard": {},
    "precision": {"trust_soft": False, "on_fail": "raise"},
    "training": {
        "warn_m": None, "limit_m": None, "hard_checks": None, "flex_fails": False,
        "ignore": ["FAST_CONTACT"], "on_fail": "record", "grasp_m": 0.025,
    },
}  # fmt: skip
FIT_DEFAULTS = {"axis": [0, 0, 1], "warn_ratio": 1.05, "fail_ratio": 1.08, "wall_m": 0.00005}
INVALID = flag_table.FAILURE_ORDER
NAMES = [flag.name for flag in flag_table.FLAGS]
LAPSE_NS = 50_000_000
ONE_CHECK = {flag.name for flag in flag_table.FLAGS if flag.lasts == "ONE_CHECK"}


def ns(seconds):
    return round(seconds * 1e9)


def dot(u, v):
    return sum(x * y for x, y in zip(u, v, strict=True))


def unit(vector, sign=1):
    return [sign * x / math.hypot(*vector) for x in vector]


def or_infinite(amount):
    return math.inf if amount is None else amount


def status(flags, policy):
    return "INVALID" if flags & {*INVALID, *policy["escalate"]} else "DEGRADED" if flags else "OK"


def fits_any(part, patterns):
    names = [part[key] for key in ("name", "body") if key in part]
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def between(a, b, first, second):
    return fits_any(a, first) and fits_any(b, second)


def settings_of(policy, a, b):
    settings = {key: policy[key] for key in ("warn_m", "limit_m", "dwell_s", "thin_part")}
    if policy["trust_soft"]:
        for key in ("warn_m", "limit_m"):
            settings[key] = max(or_infinite(settings[key]), a.get("soft_m", 0), b.get("soft_m", 0))
    for override in policy["overrides"]:
        if "parts" in override:
            first, second = override["parts"], ["*"]
        else:
            first, second = override["pair"][:1], override["pair"][1:]
        if between(a, b, first, second) or between(b, a, first, second):
            settings |= override
    return settings


def limits_of(policy, a, b):
    """For a reading, whose second part may be None."""
    limits = dict(policy)
    for override in policy["overrides"]:
        if "parts" in override:
            matches = any(fits_any(part, override["parts"]) for part in (a, b) if part)
        else:
            first, second = override["pair"][:1], override["pair"][1:]
            matches = b and (between(a, b, first, second) or between(b, a, first, second))
        if matches:
            limits |= override
    return limits


def grasp_depth(grasp_m, a, b):
    thin, thick = sorted(part.get("thickness_m", math.inf) for part in (a, b))
    if thick == math.inf or "static" in (a.get("kind"), b.get("kind")):
        return 0
    return min(grasp_m, (thin + thick) / 2, 3 * thin)


def press_of(contact):
    """The contact as a push by its thinner part, if that can move."""
    pad, part = sorted((contact.a, contact.b), key=lambda p: p.get("thickness_m", math.inf))
    if pad.get("thickness_m") == part.get("thickness_m") or pad.get("kind") == "static":
        return None
    by, on = (each.get("body") or (each["name"],) for each in (pad, part))
    sign = 1 if pad["name"] <= part["name"] else -1
    push = contact.oriented if contact.depth > pad["thickness_m"] / 2 else None
    return SimpleNamespace(by=by, on=on, depth=contact.depth, sign=sign, push=push)


def pushes_back(other, press, normal):
    if other.on != press.on or other.by == press.by or other.depth < 0.1 * press.depth:
        return False
    return not (normal and other.push) or press.sign * other.sign * dot(normal, other.push) < -0.1


def allow_grasps(contacts, normals):
    """A pad grasps a body only while a pad of another body pushes back."""
    presses = [press for contact in contacts if contact.depth > 0 and (press := press_of(contact))]
    for pair, timed in by_pair(contact for contact in contacts if contact.timed).items():
        press = press_of(deepest(timed))
        if not (press and any(pushes_back(other, press, normals.get(pair)) for other in presses)):
            for contact in timed:
                contact.grasp = 0


def measure(policy, parts, contact):
    """A contact with all that it is held to."""
    a, b = parts[contact["a"]], parts[contact["b"]]
    settings = settings_of(policy, a, b)
    declared = min(part.get("thickness_m", math.inf) for part in (a, b))
    thickness = contact.get("thickness_m", declared) if settings["thin_part"] else math.inf
    limit_m = or_infinite(settings["limit_m"])
    size = min((p.get("size_m", 0) for p in (a, b) if p.get("kind") != "static"), default=0)
    flex = "flex" in (a.get("kind"), b.get("kind"))
    depth, limit = max(0, -contact["dist_m"]), min(limit_m, thickness / 2)
    normal = contact.get("normal")
    return SimpleNamespace(
        a=a, b=b, pair=tuple(sorted((a["name"], b["name"]))), depth=depth, limit=limit, flex=flex,
        thickness=thickness, dwell=ns(settings["dwell_s"]), reason=settings.get("reason"),
        hard=math.inf if flex else min(thickness, max(2 * limit_m, size / 10 if size > 0.2 else 0)),
        grasp=min(limit_m, grasp_depth(policy["grasp_m"], a, b)),
        warns=depth > min(or_infinite(settings["warn_m"]), limit),
        timed=depth > limit and (policy["flex_fails"] or not flex),
        closing=contact.get("closing_m_s", 0), pos=contact.get("pos_m"), normal=normal,
        oriented=normal and unit(normal, 1 if a["name"] <= b["name"] else -1),
    )  # fmt: skip


def deepest(contacts):
    return max(contacts, key=lambda contact: contact.depth)


def by_pair(contacts):
    pairs = {}
    for contact in contacts:
        pairs.setdefault(contact.pair, []).append(contact)
    return pairs


def allowed_lean(fit, engagement):
    peg, bore = fit["peg_diameter_m"], fit["bore_diameter_m"]
    reach = math.hypot(engagement, peg)
    return math.asin(bore / reach) - math.atan2(peg, engagement) if bore <= reach else None


def walls_of(fit, axis, contacts):
    """The wall contacts, deepest first, each with its normal from peg to bore."""
    walls = []
    for c in contacts:
        forward = between(c.a, c.b, fit["peg"], fit["bore"])
        if c.depth > 0 and c.normal and (forward or between(c.b, c.a, fit["peg"], fit["bore"])):
            normal = unit(c.normal, 1 if forward else -1)
            if abs(dot(normal, axis)) < math.cos(math.radians(45)):
                walls.append((c, normal))
    return sorted(walls, key=lambda wall: -wall[0].depth)


def patches_of(walls):
    patches = []
    for contact, normal in walls:
        near = (p for p in patches if dot(p.normal, normal) >= math.cos(math.radians(27)))
        if not (patch := next(near, None)):
            patches.append(patch := SimpleNamespace(normal=normal, pos=contact.pos, depths=[]))
        patch.depths.append(contact.depth)
    return patches


class Fit:
    def __init__(self, declared):
        self.declared = FIT_DEFAULTS | declared
        self.since = self.rows = self.peak = None
        self.row_switches = 0
        self.now = {}

    def check(self, episode, reading, contacts):
        fit, rows_before = self.declared, self.rows
        self.now, self.rows = {}, None
        allowed = reading and allowed_lean(fit, reading.get("engagement_m", fit["engagement_m"]))
        if not allowed:
            self.since = None
            return
        axis, ratio = unit(reading.get("axis", fit["axis"])), reading["lean_rad"] / allowed
        walls = walls_of(fit, axis, contacts)
        named = walls[0][0] if walls else None
        wall = named.depth if named else 0
        self.peak = max(self.peak or 0, ratio)
        self.now = {"lean_ratio": ratio, "wall_penetration_m": wall}
        self.explain(patches_of(walls), axis, allowed)
        self.row_switches += bool(self.rows and rows_before and self.rows != rows_before)
        if ratio > fit["warn_ratio"] or wall > fit["wall_m"]:
            episode.meet("FIT_WARN", named)
        if ratio <= fit["fail_ratio"]:
            self.since = None
        elif self.since is None:
            self.since = episode.t
        if self.since is not None and episode.t - self.since >= ns(episode.policy["dwell_s"]):
            episode.meet("FIT_FAIL", named, "lean")

    def explain(self, patches, axis, allowed):
        self.now["rows"] = [len(patch.depths) for patch in patches]
        opposed = [patch for patch in patches if dot(patch.normal, patches[0].normal) < 0]
        if not opposed:
            return
        one, other = patches[0], opposed[0]
        self.rows = len(one.depths) + len(other.depths)
        if span := abs(dot(one.pos, axis) - dot(other.pos, axis)):
            means = sum(sum(p.depths) / len(p.depths) for p in (one, other))
            self.now["wall_ratio"] = 1 + (one.depths[0] + other.depths[0]) / span / allowed
            self.now["one_row_ratio"] = 1 + means / span / allowed


class Episode:
    def __init__(self, opening, number):
        stated = opening["policy"]
        plain = {"grasp_m": 0} if "thin_part" in stated else {}
        self.policy = STANDARD | PROFILES[stated.get("profile", "standard")] | plain | stated
        self.ignored = set(self.policy["ignore"]) - set(self.policy["escalate"])
        self.failing = INVALID + [flag for flag in NAMES if flag in self.policy["escalate"]]
        self.parts = {part["name"]: part for part in opening["parts"]}
        self.holds, self.worst, self.warned = {}, {}, 0
        self.dt, self.number = opening.get("dt_s"), number
        self.fits = [Fit(fit) for fit in self.policy["fits"]]
        self.t = self.failure = self.peak = None
        self.frames, self.depth, self.flags, self.timed = 0, 0, set(), {}
        self.seen, self.pairs, self.started, self.hard_runs, self.normals = {}, {}, {}, {}, {}
        self.met, self.failures = set(), []

    def meet(self, flag, contact=None, rule="escalated"):
        """Notes that this check meets a flag's condition."""
        if flag in self.ignored:
            return
        seen = self.seen.setdefault(flag, SimpleNamespace(first=self.t, checks=0, depth=0))
        seen.last = self.t
        seen.checks += flag not in self.met
        self.met.add(flag)
        if contact:
            seen.depth = max(seen.depth, contact.depth)
            self.pairs[contact.pair] = max(self.pairs.get(contact.pair, 0), contact.depth)
        if flag in self.failing:
            if rule in ("dwell", "reversed_normal"):
                limit = max(contact.limit, contact.grasp)
                contact = SimpleNamespace(**vars(contact) | {"limit": limit})
            order = self.failing.index(flag), rule == "dwell", -contact.depth if contact else 0
            failure = SimpleNamespace(flag=flag, rule=rule, contact=contact, order=order)
            failure.t, failure.frame = self.t, self.frames
            self.failures.append(failure)

    def check(self, frame):
        before, self.t = self.t, ns(frame["t_s"])
        self.frames += 1
        self.met, self.failures = set(), []
        finite = [c for c in frame["contacts"] if math.isfinite(c["dist_m"])]
        contacts = [measure(self.policy, self.parts, contact) for contact in finite]
        reported = [fault["flag"] for fault in frame.get("faults", [])]
        late = before is not None and self.dt and self.t - before > ns(1.5 * self.dt)
        for flag in reported + ["DATA_GAP"] * bool(late):
            self.meet(flag, rule="reported")
        if len(finite) < len(frame["contacts"]):
            self.meet("DIVERGED", rule="not_finite")
        self.check_contacts(contacts)
        self.check_normals(contacts, after_gap=late or "DATA_GAP" in reported)
        allow_grasps(contacts, self.normals)
        self.check_clocks([contact for contact in contacts if contact.timed])
        readings = {reading["name"]: reading for reading in frame.get("fits", [])}
        for fit in self.fits:
            fit.check(self, readings.get(fit.declared["name"]), contacts)
        for reading in frame.get("readings", []):
            self.check_reading(reading)
        self.holds = {
            key: hold for key, hold in self.holds.items() if self.t - hold.last <= LAPSE_NS
        }
        self.flags = (self.flags - (ONE_CHECK - set(self.failing))) | self.met
        self.warned += bool(self.flags)
        if self.failures and not self.failure:
            self.failure = min(self.failures, key=lambda failure: failure.order)

    def check_reading(self, reading):
        row = measure_table.BY_NAME[reading["measure"]]
        parts = list(self.parts.values())
        a, b = (parts[reading[end]] if end in reading else None for end in "ab")
        limits = limits_of(self.policy, a, b)
        threshold = or_infinite(limits[row.key])
        if row.is_relative:
            threshold *= reading.get("size_m") or 1
        key = row.name, frozenset(reading.get(end) for end in "ab")
        if reading["amount"] <= threshold:
            self.holds.pop(key, None)
            return
        hold = self.holds.setdefault(key, SimpleNamespace(since=self.t))
        hold.last = self.t
        if self.t - hold.since >= ns(limits.get(row.hold_key, 0)) and row.flag not in self.ignored:
            self.meet(row.flag, rule="reading")
            self.worst[row.flag] = max(self.worst.get(row.flag, 0), reading["amount"] / threshold)

    def check_contacts(self, contacts):
        self.depth = max((contact.depth for contact in contacts), default=0)
        if self.depth > (self.peak[0].depth if self.peak else 0):
            self.peak = deepest(contacts), self.t
        for c in contacts:
            if c.warns:
                self.meet("PEN_WARN", c)
            if c.warns and self.frames == 1:
                self.meet("START_PEN", c)
            if c.depth > 0 and self.dt and c.closing * self.dt > c.thickness / 2:
                self.meet("FAST_CONTACT", c)

    def check_normals(self, contacts, after_gap):
        before, self.normals = self.normals, {}
        deep = [c for c in contacts if c.depth > c.limit and not c.flex]
        for pair, group in by_pair(deep).items():
            normals = [c.oriented for c in sorted(group, key=lambda c: -c.depth) if c.normal]
            if normals and all(dot(normal, normals[0]) >= 0 for normal in normals):
                normal = self.normals[pair] = normals[0]
                if pair in before and not after_gap and dot(before[pair], normal) < -0.9:
                    self.meet("TUNNEL", deepest(group), "reversed_normal")

    def check_clocks(self, timed):
        self.timed = by_pair(timed)
        if timed and self.policy["clock"] == "world":
            self.timed = {"world": [contact for group in self.timed.values() for contact in group]}
        hard = {key: [c for c in group if c.depth > c.hard] for key, group in self.timed.items()}
        beyond = {key: [c for c in group if c.depth > c.grasp] for key, group in self.timed.items()}
        running = {key: since for key, since in self.started.items() if beyond.get(key)}
        self.started = {key: running.get(key, self.t) for key in self.timed}
        self.hard_runs = {key: self.hard_runs.get(key, 0) + 1 for key in hard if hard[key]}
        for key, group in self.timed.items():
            if self.hard_runs.get(key, 0) >= or_infinite(self.policy["hard_checks"]):
                named = deepest(hard[key])
                self.meet("PEN_FAIL", named, "hard_depth")
                # The pair's deepest contact may be thicker, and so within its own hard depth.
                self.meet("PEN_FAIL", deepest(by_pair(group)[named.pair]), "dwell")
            elif beyond[key] and self.t - self.started[key] >= min(c.dwell for c in group):
                self.meet("PEN_FAIL", deepest(beyond[key]), "dwell")


class World:
    def __init__(self, opening):
        self.opening = opening
        self.episode = Episode(opening, 0)

    def take(self, message):
        resets = message["type"] == "reset"
        if self.episode.frames and (resets or ns(message["t_s"]) < self.episode.t):
            self.episode = Episode(self.opening, self.episode.number + 1)
        if not resets:
            self.episode.check(message)
