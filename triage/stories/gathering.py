"""Finds the episodes, judged earlier, that a story's new judgement bears on."""

from collections.abc import Iterator, Sequence

from aisoc.tenancy.models import Tenant
from triage.due import Again, Cause
from triage.engine import policy
from triage.engine.investigation import Finding
from triage.engine.stories import links
from triage.engine.stories.step import Step
from triage.engine.stories.story import Story
from triage.evidence import steps
from triage.evidence.subject import Subject, subjects
from triage.models import Episode
from triage.store import loose, stories
from triage.stories.building import StoryBuilder


def overtaken(
    tenant: Tenant, builder: StoryBuilder, pairs: Sequence[tuple[Subject, Finding]]
) -> Iterator[Again]:
    as_of = max(subject.as_of for subject, _ in pairs)
    # A prior is looked at again, since it does not apply beside an escalation.
    seen = {subject.id for subject, finding in pairs if finding.decision.rule != "cleared"}
    again: list[int] = []
    wanted: dict[int, list[Story]] = {}
    # The steps of a stored story that was as grave before have taken in what they want.
    risen = {
        into
        for other, into in builder.merged.items()
        if other.id > 0 and builder.changed[other] != into.disposition
    }
    for story, before in builder.changed.items():
        if story.closed or story in builder.merged:
            continue
        moved = story.disposition != before or story in builder.merged.values()
        if moved and (story.id not in builder.new or story in builder.merged.values()):
            members = stories.members(tenant.pk, story.id)
            again += [
                pk for pk, disposition, _ in members if disposition != story.disposition and pk not in seen
            ]
        if (story.disposition != "dismiss" and not story.young) or story.disposition == "escalate":
            rose = story.disposition != before or story in risen
            fresh = [step for step in story.steps if (rose or step.episode in seen) and not step.rollout]
            for pk in _around(tenant, fresh, story.disposition == "escalate") - seen:
                wanted.setdefault(pk, []).append(story)
    near = subjects(tenant.pk, wanted, as_of) if wanted else []
    taken = [s.id for s in near if _is_taken(s, wanted[s.id])]
    for ids, because in ((again, Cause.JUDGED_AGAIN), (taken, Cause.TAKEN_IN)):
        for at in range(0, len(ids), 500):
            yield Episode.objects.filter(pk__in=ids[at : at + 500], due_at=None), because, as_of


def _is_taken(subject: Subject, wanting: Sequence[Story]) -> bool:
    """Its history is read only if that could decide, since it may be another day's, which takes long."""
    return _wanted(steps.outline(subject, odd=True), wanting) and _wanted(steps.quiet(subject), wanting)


def _wanted(step: Step, wanting: Sequence[Story]) -> bool:
    return any(story.reason_for(step) for story in wanting)


def _around(tenant: Tenant, fresh: Sequence[Step], escalated: bool) -> set[int]:
    """Dismissed episodes within these steps' reach."""
    if not fresh:
        return set()
    start, end = min(step.start for step in fresh), max(step.end for step in fresh)
    after = policy.AFTERMATH if escalated else policy.SAME_PROCESS
    period = (start - policy.SAME_PROCESS, end + after)
    hosts = {host for step in fresh for host in (step.subject, *(step.sources if escalated else ()))}
    found = loose.of_subjects(tenant.pk, "host_id", hosts, *period)
    if accounts := {step.account for step in fresh if step.account and escalated}:
        found |= loose.of_subjects(tenant.pk, "account_id", accounts, *period)
    if escalated and any(map(links.scans, fresh)):
        found |= loose.anywhere(tenant.pk, start - policy.AFTER_A_FLOOD, end + policy.AFTER_A_FLOOD)
    if things := {
        thing.partition(" ")[2] for s in fresh if escalated or s.spray or s.broke_in for thing in s.things
    }:
        found |= loose.naming(tenant.pk, things, start - policy.SAME_THING, end + policy.SAME_THING)
    return {
        pk for pk, rule in found.items() if rule == "benign_evidence" or (escalated and rule == "cleared")
    }
