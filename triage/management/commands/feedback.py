from argparse import ArgumentParser
from typing import Any

from django.http import Http404

from aisoc import commands
from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from triage.api.feedback import RecordedSerializer
from triage.casework import feedback, recording
from triage.engine.words import count
from triage.management import verdicts
from triage.models import Case, Episode, Feedback


class Command(commands.Command):
    help = "Record a verdict, or withdraw one. The command line counts as a lead."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="judge an episode or a case")
        add.add_argument("verdict", choices=Feedback.Verdict.values)
        subject = add.add_mutually_exclusive_group(required=True)
        subject.add_argument("--episode", metavar="ID")
        subject.add_argument("--case", metavar="ID")
        add.add_argument("--reason", choices=Feedback.Reason.values, default="")
        add.add_argument("--note", default="")
        retract = actions.add_parser("retract", help="withdraw verdicts with their priors, memory and counts")
        retract.add_argument("ids", nargs="+", metavar="FEEDBACK")
        commands.add_tenant_option(parser, actions.choices.values())

    def handle(self, **options: Any) -> None:
        caller = Caller.operator(self.tenant(options))
        try:
            if options["action"] == "add":
                self._add(caller, options)
            else:
                rows = Feedback.objects.filter(
                    pk__in=[caller.access(Feedback, pk).pk for pk in options["ids"]]
                )
                self.stdout.write(f"Withdrew {count(feedback.retract(caller, rows), 'verdict')}.")
        except (Refused, Http404) as error:
            raise commands.WrongCall(str(error)) from error

    def _add(self, caller: Caller, options: dict[str, Any]) -> None:
        feedback.check_reason(options["verdict"], options["reason"])
        opinion = feedback.Opinion(
            options["verdict"], options["reason"], options["note"][: feedback.MOST_NOTE]
        )
        if options["case"]:
            case = caller.access(Case, options["case"])
            recorded = feedback.judge_case(caller, case, opinion, at_once=recording.AT_ONCE)
            if recorded.remaining:  # in short transactions, since a server may be running
                verdicts.finish(caller.tenant)
                given = Feedback.objects.filter(tenant=caller.tenant, known_at=recorded.rows[0].known_at)
                rows = list(given.filter(author=caller.name).order_by("pk"))
                recorded.remaining -= len(rows) - len(recorded.rows)
                recorded.rows = rows
        else:
            recorded = feedback.judge_episode(caller, caller.access(Episode, options["episode"]), opinion)
        self.print_json(RecordedSerializer(recorded).data)
