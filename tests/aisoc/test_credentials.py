import pytest

from aisoc import credentials


def test_a_sealed_credential_shows_nothing_and_opens_again():
    sealed = credentials.seal("pässword 1")
    assert "word" not in sealed
    assert sealed != credentials.seal("pässword 1")
    assert credentials.unseal(sealed) == "pässword 1"
    assert credentials.seal("") == credentials.unseal("") == ""


def test_another_secret_says_to_enter_it_again(settings):
    sealed = credentials.seal("password")
    settings.SECRET_KEY = "another"
    with pytest.raises(credentials.Lost, match="enter it again"):
        credentials.unseal(sealed)
