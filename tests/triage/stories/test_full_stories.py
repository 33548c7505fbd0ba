"""A story weighs only so many steps. The rest of a flood must not take turns in it for ever."""

from tests.helpers.laptops import settle
from tests.helpers.verdicts import minor
from triage.due import Cause, make_due
from triage.engine import policy
from triage.intake.ingest import ingest
from triage.investigation.investigate import due, investigate_all, investigate_due
from triage.models import Episode
from triage.models.stories import Story


def flooded(tenant):
    settle(tenant)
    sources = [f"10.9.0.{n}" for n in range(2 * policy.MOST_STEPS)]
    flood = [minor("Refused", "web", n / 200, src_ip=a, actor=a) for n, a in enumerate(sources)]
    ingest(tenant, flood, "test")
    investigate_all(tenant)
    story = Episode.objects.filter(host__name="web").latest("pk").story
    left_out = Episode.objects.filter(story=story).exclude(pk__in=[step["episode"] for step in story.steps])
    assert len(story.steps) == policy.MOST_STEPS and left_out.count() > 10
    return story, left_out


def test_members_that_only_hear_its_judgement_leave_a_full_story_as_it_is(tenant):
    story, left_out = flooded(tenant)
    make_due(left_out, Cause.JUDGED_AGAIN)
    investigate_due(tenant)
    after = Story.objects.get(pk=story.pk)
    assert (after.steps, after.judged) == (story.steps, story.judged)
    assert not due(tenant).exists()


def test_a_member_that_has_come_to_weigh_more_still_gets_in(tenant):
    story, left_out = flooded(tenant)
    graver = left_out.filter(pk=left_out.earliest("pk").pk)
    graver.update(severity="high")
    make_due(graver, Cause.JUDGED_AGAIN)
    investigate_all(tenant)
    assert graver.get().pk in [step["episode"] for step in Story.objects.get(pk=story.pk).steps]
