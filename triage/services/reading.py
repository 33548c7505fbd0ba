"""A tenant's way of reading files: its zone, its networks and its field mappings."""

from datetime import UTC, datetime, tzinfo
from io import BytesIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db import transaction

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from triage.formats import Alert, Options, read
from triage.formats.records import FieldMapping
from triage.models import RejectedRecord
from triage.models.estate import home_networks
from triage.models.mappings import Mapping, ReaderSettings
from triage.services import work
from triage.services.ingest import ingest


def zone_named(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    try:
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name[:1] in "+-" else ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError) as error:
        raise ValueError(f"{name!r} is not a time zone such as Europe/Paris or +02:00") from error


def settings_of(tenant: Tenant) -> ReaderSettings:
    return ReaderSettings.objects.filter(tenant=tenant).first() or ReaderSettings(tenant=tenant)


def field_mapping(mapping: Mapping) -> FieldMapping:
    return FieldMapping(mapping.fields, mapping.severities, mapping.time_format)


def options_for(tenant: Tenant, max_bytes: int | None = None) -> Options:
    saved = settings_of(tenant)
    return Options(
        timezone=zone_named(saved.timezone),
        date_order=saved.date_order or None,
        home_networks=home_networks(tenant.pk),
        max_bytes=max_bytes,
        mappings=tuple(map(field_mapping, Mapping.objects.filter(tenant=tenant).order_by("pk"))),
    )


@transaction.atomic
def save_settings(caller: Caller, timezone: str, date_order: str) -> None:
    caller.require(Role.ADMIN)
    values = {"timezone": timezone, "date_order": date_order}
    ReaderSettings.objects.update_or_create(tenant=caller.tenant, defaults=values)
    log_change(caller, "reading.settings", caller.tenant, **values)


@transaction.atomic
def save_mapping(caller: Caller, mapping: Mapping) -> None:
    caller.require(Role.ADMIN)
    mapping.save()
    log_change(caller, "mapping.save", mapping, fields=mapping.fields)


@transaction.atomic
def delete_mapping(caller: Caller, mapping: Mapping) -> None:
    caller.require(Role.ADMIN)
    log_change(caller, "mapping.delete", mapping)
    mapping.delete()


def read_again(caller: Caller) -> int:
    """Store the rejected records that can now be read, and take them off the list. Returns how many."""
    caller.require(Role.ADMIN)
    options = options_for(caller.tenant)
    rejected = RejectedRecord.objects.filter(tenant=caller.tenant)
    total = 0
    # A source at a time, so that its identical rows stay distinct alerts, as they would in the file.
    for source in list(rejected.order_by().values_list("source", flat=True).distinct()):
        alerts: dict[int, Alert] = {}
        for pk, original in (
            rejected.filter(source=source).order_by("pk").values_list("pk", "original").iterator()
        ):
            # The start of a damaged file is kept too, and must not pass for one whole record.
            if original.endswith("}") or "\n" not in original:
                found = list(read(BytesIO(original.encode()), options))
                if len(found) == 1 and isinstance(found[0], Alert):
                    alerts[pk] = found[0]
        ingest(caller.tenant, alerts.values(), source)
        done = list(alerts)
        for start in range(0, len(done), 500):
            rejected.filter(pk__in=done[start : start + 500]).delete()
        total += len(done)
    if total:
        log_change(caller, "rejected.read", caller.tenant, records=total)
        work.wake()
    return total


@transaction.atomic
def discard_rejected(caller: Caller, up_to: int) -> int:
    """Only those that the admin could have seen."""
    caller.require(Role.ADMIN)
    count, _ = RejectedRecord.objects.filter(tenant=caller.tenant, pk__lte=up_to).delete()
    log_change(caller, "rejected.discard", caller.tenant, records=count)
    return count
