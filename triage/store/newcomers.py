"""Makes new subjects, many to a statement."""

from triage.store import sql


class Newcomers:
    """Use it under the lock on alerts, and call `save` before anything else reads or makes a subject."""

    def __init__(self, tenant_id: int, kind: str) -> None:
        self.tenant_id, self.kind = tenant_id, kind
        self._ids: list[int] = []
        self._unsaved: list[sql.Row] = []

    def add(self, name: str) -> int:
        if not self._ids:
            wanted = 2 * len(self._unsaved) or 1
            self.save()  # SQLite's next id follows the last row
            self._ids = sql.reserve_ids("triage_host", wanted)[::-1]
        self._unsaved.append((pk := self._ids.pop(), self.tenant_id, self.kind, name))
        return pk

    def save(self) -> None:
        unsaved, self._unsaved, self._ids = self._unsaved, [], []
        sql.insert("triage_host", "id, tenant_id, kind, name", unsaved)
