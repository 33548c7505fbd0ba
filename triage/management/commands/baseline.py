from argparse import ArgumentParser
from typing import Any

from aisoc import commands
from aisoc.tenancy.access import Caller
from triage.casework import baseline
from triage.engine.words import clip, count, listing, when
from triage.investigation.investigate import investigate_all
from triage.management import verdicts
from triage.web.baseline import BENIGN_REASONS


class Command(commands.Command):
    help = "List the recurring groups in the queue, or clear some as benign."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--clear", nargs="+", metavar="GROUP", help="ids from the list")
        parser.add_argument("--episodes", action="store_true", help="list each group's episodes too")
        parser.add_argument("--reason", choices=dict(BENIGN_REASONS), default="")
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        tenant = self.tenant(options)
        up_to = baseline.mark(tenant)
        groups = baseline.groups(tenant, up_to)
        if ids := options["clear"]:
            if unknown := set(ids) - {group.id for group in groups}:
                raise commands.WrongCall(f"--clear: no group is {listing(sorted(unknown))}")
            groups = baseline.clear(
                Caller.operator(tenant), ids, up_to, options["reason"], at_once=baseline.AT_ONCE
            )
            verdicts.finish(tenant)  # no worker may be running to take them out of the queue
            investigate_all(tenant, record=verdicts.finish)
        for group in groups:
            title, size = clip(group.first.rule.title, 100), count(len(group.members), "episode")
            about = f"“{title}” on {listing(group.hosts)}: {size}"
            lines = [f"{'cleared ' if ids else ''}{group.id}  {about}", *group.examples[:3]]
            if group.caution:
                lines.append(f"Caution: {group.caution}")
            for episode in group.episodes if options["episodes"] else ():
                by = f", by {episode.actor}" if episode.actor else ""
                lines.append(f"episode {episode.pk}: {when(episode.start)} on {episode.host.name}{by}")
            self.stdout.write("\n    ".join(map(commands.printable, lines)))
