"""Picks the few things in a case that are worth telling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from triage.cases.writeup import things
from triage.cases.writeup.material import Act, Material
from triage.cases.writeup.phrases import COVERS, PHRASES
from triage.cases.writeup.sign_ins import SignIns
from triage.engine import policy
from triage.engine.entities import EVERYWHERE
from triage.engine.gravity import TACTICS, VAGUE, gravity
from triage.engine.signals import BY_NAME
from triage.engine.words import clip, count
from triage.evidence.event_kinds import is_machine
from triage.fields.values import address, file_name
from triage.models import Host

MOST = 10
LEAST_WEIGHT = 2.5
BRACKET = re.compile(r" \(\{(\w+)\}\)")
# A quiet step is routine where it is. It is still told if it might keep an intruder in, or let one in.
TOLD_IF_QUIET = ("initial-access", "persistence", "privilege-escalation", "credential-access")
EACH_CALL = "cloud identity acts unusually"  # a detector's word for any step of an attack
WRITABLE = re.compile(
    r"[\\/](?:temp|tmp|downloads|public|appdata|programdata|desktop|shm)[\\/]", re.IGNORECASE
)
MANY_SIGNALS = 5  # in one command, which is then a script that mentions much
SIGN_IN, GUESSING, DROPPED, OTHER = "sign-in", "guessing", "dropped", "other"


@dataclass(eq=False)
class KeyStep:
    kind: str  # a signal's name, or one of the four above
    phrase: str  # reads after who did it
    weight: float
    act: Act  # the alert that shows it best
    tactic: str = ""
    others: list[Act] = field(default_factory=list)  # that show it too

    @property
    def subject(self) -> Host:
        return self.act.subject

    @property
    def who(self) -> str:
        episode, alert = self.act.episode, self.act.alert
        if self.kind == GUESSING and (others := {act.episode.actor for act in self.others} - {episode.actor}):
            return f"{len(others) + 1:,} addresses"
        if self.kind == GUESSING or (episode.host.kind == Host.Kind.HOST and address(episode.actor)):
            return episode.actor
        if episode.host.kind != Host.Kind.HOST:
            return episode.host.name
        return "" if (alert.user or "").endswith("$") else alert.user or ""

    @property
    def from_outside(self) -> bool:
        """It was done by an address, not by an account."""
        return self.kind == GUESSING or bool(address(self.who))

    @property
    def person(self) -> str:
        """The account that did it, unless every machine has that one."""
        return "" if self.from_outside or is_built_in(self.who) else self.who

    def thing(self, kind: str) -> str:
        return next(filter(None, (things.thing(kind, act) for act in (self.act, *self.others[:20]))), "")


def is_built_in(name: str) -> bool:
    """Every machine has it, and nobody signs in with it."""
    bare = name.lower().rpartition("\\")[2]
    return is_machine(bare) or (bare in EVERYWHERE and bare not in ("administrator", "admin"))


def candidates(material: Material, accounts: Mapping[int, SignIns]) -> list[KeyStep]:
    """All that could be told, in time order."""
    acts = material.acts
    found = [*_signs_of_attack(acts), *_guessing(acts), *_arrivals(acts, accounts), *_dropped(acts)]
    # Beside what was seen to run, what a script merely could do would mislead.
    ran = {s.subject for s in found if s.kind in BY_NAME and BY_NAME[s.kind].strong and not s.act.only_loaded}
    found = [step for step in found if not (step.act.only_loaded and step.subject in ran)]
    signed_in = {(step.subject, step.act.alert.src_ip) for step in found if step.kind == SIGN_IN}
    covered = {(step.subject, name) for step in found for name in COVERS.get(step.kind, ())}
    covered |= {(a.subject, "MFA denied") for s in found if s.kind == GUESSING for a in (s.act, *s.others)}
    found = [
        step
        for step in found
        if (step.subject, step.kind) not in covered
        and not (step.kind == "unusual sign-in" and (step.subject, step.act.alert.src_ip) in signed_in)
    ]
    return sorted([*found, *_the_rest(acts, found)], key=lambda step: step.act.time)


def choose(found: Sequence[KeyStep], most: int = MOST) -> list[KeyStep]:
    """The most telling first. What resembles something already chosen counts for less."""
    left = sorted(found, key=lambda step: -step.weight)[: 20 * most]
    worthy = [step for step in left if step.weight >= LEAST_WEIGHT]
    beginning = min(worthy, key=lambda step: step.act.time, default=None)
    decided = {s.subject for s in left if s.kind in BY_NAME and BY_NAME[s.kind].strength >= policy.DECISIVE}
    chosen: list[KeyStep] = []

    def worth(step: KeyStep) -> float:
        here = [other for other in chosen if other.subject == step.subject]
        repeats = sum(other.kind == step.kind for other in chosen) * {EACH_CALL: 0, SIGN_IN: 1}.get(
            step.kind, 2.5
        )
        alike = sum(1.5 * (other.tactic == step.tactic) + same_act(other.act, step.act) for other in here)
        # Another host is news if the same hand shows there.
        follows = any(
            other.kind == step.kind or other.person.lower() == step.person.lower() != "" for other in chosen
        )
        elsewhere = follows and not here and len({other.subject for other in chosen}) < 3
        # The system's own doings, on a host where nothing decisive happened, are often its routine.
        stray = bool(decided) and step.subject not in decided and is_built_in(step.who)
        return step.weight - 3 * stray - repeats - min(alike, 3) + 4 * elsewhere + 3 * (step is beginning)

    while left and len(chosen) < most:
        # No worth changes until one is chosen.
        for best in sorted(left, key=worth, reverse=True):
            left.remove(best)
            if not chosen or (best.weight >= LEAST_WEIGHT and worth(best) > 0):
                chosen.append(best)
                break
    return chosen


def same_act(one: Act, other: Act) -> bool:
    """One command trips several rules, and shows again in the shell that started it."""
    if one is other:
        return True
    shorter, longer = sorted((" ".join(act.command.split()[1:]) for act in (one, other)), key=len)
    close = one.subject == other.subject and abs(one.time - other.time) <= 5
    return close and bool(shorter) and shorter in longer


def _signs_of_attack(acts: Sequence[Act]) -> Iterator[KeyStep]:
    shown: dict[tuple[str, int, str], list[Act]] = defaultdict(list)
    for act in acts:
        for name in [name for name in act.signals if name != EACH_CALL] or act.signals:
            shown[name, act.subject.pk, things.call(act) if name == EACH_CALL else ""].append(act)
    for (name, _, _), witnesses in shown.items():
        signal = BY_NAME[name]
        best, *others = sorted(witnesses, key=_clearest)
        tactic = next(iter(best.alert.tactics), "") if name == EACH_CALL else signal.tactic
        weight = 3 + TACTICS.get(tactic, 0) if name == EACH_CALL else gravity(signal)
        if not best.weighs:
            weight -= 1.5 if tactic in TOLD_IF_QUIET and name != EACH_CALL else 4
        elif not signal.strong and name not in VAGUE:
            weight += min(best.episode.heft, 8) / 8
        if not signal.strong and len(best.signals) >= MANY_SIGNALS:
            weight -= 3.5
        elif name == "account change" and things.account(best):
            weight += 1.5  # a way back in, with a name
        step = KeyStep(name, "", weight / 2 if best.only_loaded else weight, best, tactic, others)
        step.phrase = _phrase(step)
        yield step


def _clearest(act: Act) -> tuple[object, ...]:
    """The earliest that weighs. Of several at one moment, the one that says who did it."""
    return act.only_loaded, not act.weighs, act.failed, int(act.time), not act.alert.user


def _phrase(step: KeyStep) -> str:
    template = PHRASES.get(step.kind, f"showed signs of {step.kind}")
    said = BRACKET.sub(lambda found: f" ({thing})" if (thing := step.thing(found[1])) else "", template)
    if step.act.only_loaded:
        return f"loaded a script that shows {step.kind}"
    if step.act.failed and not step.act.signs_in:
        return f"{said}, which failed or was blocked"
    return said


def _guessing(acts: Sequence[Act]) -> Iterator[KeyStep]:
    failures = [act for act in acts if act.signs_in and act.failed and address(act.episode.actor)]
    if not failures:
        return
    first, *others = failures
    tries = sum({act.episode.pk: act.episode.alert_count for act in failures}.values())
    accounts = list(
        dict.fromkeys(a.alert.user if a.subject.kind == Host.Kind.HOST else a.subject.name for a in failures)
    )
    if len(accounts) > 1:
        said = f"failed to sign in to {count(len(accounts), 'account')}"
    else:
        said = f"failed {count(tries, 'time')} to sign in" + (
            f" as {clip(accounts[0], 80)}" if accounts[0] else ""
        )
    if prompted := any("MFA denied" in act.signals for act in failures):
        said += ", with the right password but no MFA approval"
    many = prompted or max(tries, len(accounts)) >= policy.SPRAY_ACCOUNTS
    yield KeyStep(GUESSING, said, 6 if many else 2, first, "credential-access", others)


def _arrivals(acts: Sequence[Act], accounts: Mapping[int, SignIns]) -> Iterator[KeyStep]:
    """Sign-ins that weigh or come from somewhere new, and anything else that an account did from there."""
    visits: dict[tuple[int, int | None, str | None], list[Act]] = defaultdict(list)
    for act in acts:
        if not act.failed and (act.signs_in or (act.step and act.step.origin and act.alert.src_ip)):
            visits[act.subject.pk, act.episode.account_id, act.alert.src_ip].append(act)
    for (_, account, source), same in visits.items():
        first, steps, own = same[0], [act.step for act in same if act.step], accounts.get(account or 0)
        broke_in, strange = any(step.broke_in for step in steps), any(step.origin for step in steps)
        visit = own.visits.get(source or "") if own else None
        new = bool(own and own.usual and visit and not visit.known)
        if not (broke_in or strange or new or any(act.weighs for act in same)):
            continue
        inside = first.subject.kind == Host.Kind.HOST
        place = [first.alert.device] * inside + ([visit.country, visit.network] if visit else [])
        where = clip(", ".join(filter(None, place)), things.LONGEST)
        signed_in = any(act.signs_in and EACH_CALL not in act.signals for act in same)
        said = f"{'signed in' if signed_in else 'was used'} from {source or where}"
        said += f" ({where})" * bool(where and source) + " after failures from there" * broke_in
        tactic = "lateral-movement" if inside and first.profile.sources else "initial-access"
        yield KeyStep(SIGN_IN, said, 8 if broke_in else 5.5 if strange else 3.5, first, tactic, same[1:])


def _dropped(acts: Sequence[Act]) -> Iterator[KeyStep]:
    """A program that ran from where it had just been written. Each half alone is often a quiet step."""
    written: dict[tuple[int, str], Act] = {}
    for act in acts:
        if WRITABLE.search(act.alert.target or "") and not act.command:
            written.setdefault((act.subject.pk, (act.alert.target or "").lower()), act)
    for act in acts:
        writer = written.get((act.subject.pk, (act.alert.path or "").lower())) if act.command else None
        if writer and writer.time <= act.time + 1:
            del written[act.subject.pk, (act.alert.path or "").lower()]
            name = clip(file_name(act.alert.path) or "", things.LONGEST)
            yield KeyStep(DROPPED, f"ran a newly written program ({name})", 4.5, act, "execution", [writer])


def _the_rest(acts: Sequence[Act], told: Sequence[KeyStep]) -> Iterator[KeyStep]:
    """What weighs and shows no signal is told in its sensor's words."""
    shown = {
        act.episode.pk for step in told if step.weight >= LEAST_WEIGHT for act in (step.act, *step.others)
    }
    ranked = sorted(acts, key=lambda act: (not act.weighs, -act.episode.heft))
    firsts: dict[tuple[int, int], Act] = {}
    for act in ranked:
        if act.episode.pk not in shown and (act.weighs or not told) and not (told and act.signals):
            firsts.setdefault((act.episode.rule_id, act.subject.pk), act)
    subjects = Counter(step.subject for step in told if step.weight >= LEAST_WEIGHT)
    for act in firsts.values():
        about = things.thing("file", act) or things.thing("site", act)
        title = clip(act.title.rstrip("."), 90)
        said = f"set off “{title}”" + (f" ({about})" if about and about.lower() not in title.lower() else "")
        rated = act.alert.severity in ("high", "critical")
        weight = 1.5 + min(act.episode.heft, 12) / 12 + rated / 2 + 4 * act.episode.strong
        tactic = next(iter(act.profile.likely_tactics(act.title)), "")
        yield KeyStep(OTHER, said, weight + (not subjects[act.subject]), act, tactic)
