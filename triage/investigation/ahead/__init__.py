"""Lets several processes share one tenant's backlog, each examining the episodes of some of its subjects.

Stories cross subjects, so one process at a time still judges them and stores the batch. It takes over an
examination only if it would have started from the same facts, and otherwise examines that episode itself.
So the verdicts are those of one process, and losing an examination loses only time.
"""
