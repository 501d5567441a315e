import pytest

from unbraid import OutputError
from unbraid.files import refuse_overwriting, replacing


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "out"
    target.write_text("old")
    with pytest.raises(OutputError, match="No space"), replacing(target) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_links_and_permissions_survive(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize(("output", "source"), [("a/log", "a/log"), ("a/log", "a"), ("a", "a/log")])
def test_inputs_are_not_overwritten(tmp_path, output, source):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/log").touch()
    with pytest.raises(OutputError, match="will not write over"):
        refuse_overwriting(tmp_path / output, [str(tmp_path / source)])
