from triage.engine import policy
from triage.engine.behaviour import Behaviour
from triage.engine.origins import OriginHistory
from triage.engine.prevalence import RuleDay, RuleHistory
from triage.engine.tallies import Seen, Shares, by_behaviour
from triage.engine.words import DAY

TODAY = 20 * DAY


def did(program, words="", parent="explorer.exe"):
    return Behaviour("", parent, program, "", words)


def seen(behaviour, subjects, days=1):
    return [Seen(behaviour, subject, 0, day, day * DAY) for subject in subjects for day in range(days)]


def by_day(rows):
    return [by_behaviour(row for row in rows if row.day == day) for day in {row.day for row in rows}]


def standing(rows, behaviour, subject=99):
    return RuleHistory(list(map(RuleDay, by_day(rows))), Shares([1])).standing(behaviour, subject, 0, TODAY)


def test_something_new_is_odd_only_where_nothing_is_ever_new():
    shell = [row for n in range(60) for row in seen(did(f"tool{n}", parent="shell"), [n])]
    rows = shell + seen(did("logon.cmd", parent="wscript.exe"), range(60))
    assert standing(rows, did("other", parent="shell")).bits < 1
    assert standing(rows, did("other", parent="wscript.exe")).bits > policy.ODD_BITS


def test_random_words_are_masked_and_common_ones_are_not():
    rows = [row for n in range(8) for row in seen(did("csc.exe", f"temp {'abcdefgh'[n] * 6} out"), [n])]
    again = standing(rows, did("csc.exe", "temp zzzzzz out"))
    assert (again.masked.words, again.days, again.established) == ("temp * out", 8, True)
    assert standing(rows, did("csc.exe", "out zzzzzz")).new


def test_many_alerts_on_one_day_count_once():
    assert standing(seen(did("a.exe"), [1]) * 50, did("a.exe")).days == 1


def test_one_other_hosts_habit_is_not_the_estates():
    rows = seen(did("a.exe"), [1], days=10)
    assert standing(rows, did("a.exe"), subject=1).established
    assert not standing(rows, did("a.exe"), subject=2).established


def test_last_nights_rollout_is_not_yet_history():
    rows = [Seen(did("a.exe"), subject, 0, 19, TODAY - 600) for subject in range(30)]
    assert standing(rows, did("a.exe")).new


def test_a_new_country_says_less_of_a_traveller():
    def stayed(account, country, day):
        return Seen(Behaviour("country", "", "", "", country), account, 0, day, day * DAY)

    rows = [stayed(account, "nl", day) for account in range(1, 9) for day in range(10)]
    history = OriginHistory(by_day(rows + [stayed(1, f"land {day}", day) for day in range(10)]))
    assert history.newcomer(2, "country", "nl") is None
    assert (
        history.newcomer(1, "country", "br").bits
        < 2
        < policy.ODD_BITS
        < history.newcomer(2, "country", "br").bits
    )
