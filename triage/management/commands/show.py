from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from aisoc import commands
from triage.engine.words import chance
from triage.models import Episode
from triage.services.show import describe


class Command(commands.Command):
    help = "Show an episode's latest investigation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("episode", type=int, metavar="EPISODE")
        parser.add_argument("--json", action="store_true", help="print it as JSON")
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        tenant = self.tenant(options)
        episode = Episode.objects.filter(tenant=tenant, pk=options["episode"]).first()
        if episode is None:
            raise commands.WrongCall(f"The tenant {tenant} has no episode {options['episode']}.")
        if episode.investigation is None:
            raise CommandError(f"Episode {episode.pk} has not been investigated yet; run `aisoc triage`.")
        shown = describe(episode.investigation)
        if options["json"]:
            self.print_json(shown)
            return
        lines = [
            f"{shown['disposition']} (an attack is {chance(shown['p_attack'])} likely): {shown['reason']}",
            "",
        ]
        lines += [
            f"{e['id']:<4} {e.get('probe') or e['role']:<11} {e['text']}"
            for e in shown["ledger"]
            if e["text"]
        ]
        lines += [f"{c['marker']:<4} {c['title']}, chunk {c['chunk']}" for c in shown["citations"]]
        self.stdout.write("\n".join(map(commands.printable, lines)))
