import pytest

from edge.errors import InputError
from edge.update.signing import fingerprint, read_public_key
from training.deploy.keys import create_key, read_private_key


def test_a_key_is_private_is_never_overwritten_and_gives_its_public_half_again(gearwatch, tmp_path):
    private, public = tmp_path / "update.key", tmp_path / "update.pub"
    said = gearwatch("key", "--passphrase", input="two words\n", cwd=tmp_path).stdout
    assert fingerprint(read_public_key(public)) in said
    assert private.stat().st_mode & 0o077 == 0
    before = private.read_bytes(), public.read_bytes()
    assert "it exists" in gearwatch("key", cwd=tmp_path, fails=True).stderr
    public.unlink()
    gearwatch("key", input="two words\n", cwd=tmp_path)
    assert (private.read_bytes(), public.read_bytes()) == before
    for wrong in ("", "one word"):
        with pytest.raises(InputError, match="wrong passphrase"):
            read_private_key(private, lambda wrong=wrong: wrong)


def test_the_two_halves_are_not_taken_for_each_other(tmp_path):
    create_key(tmp_path / "site.key")
    with pytest.raises(InputError, match="not a public key"):
        read_public_key(tmp_path / "site.key")
    with pytest.raises(InputError, match="not a private key"):
        read_private_key(tmp_path / "site.pub", str)
    with pytest.raises(InputError, match="public half's ending"):
        create_key(tmp_path / "other.pub")
