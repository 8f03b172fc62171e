import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

import lanewise as lw
from lanewise import cli


def test_demo_writes_a_gif_of_falling_water(tmp_path):
    command = [sys.executable, "-m", "lanewise", "demo", "--frames", "8"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert re.search(r"[\d,]+ steps per second", done.stdout)
    assert "fluid.gif" in done.stdout
    assert "8/8" in done.stderr

    with Image.open(tmp_path / "fluid.gif") as gif:
        frames = [np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 8
    before, after = (frame[..., 2] > frame[..., 0] + 60 for frame in (frames[0], frames[-1]))  # where it is blue
    assert after.sum() == pytest.approx(before.sum(), rel=0.05)
    assert (np.argwhere(after).mean(axis=0) > np.argwhere(before).mean(axis=0) + 2).all()  # lower and further right


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "required"),
        (["demo", "--output", "missing/fluid.gif"], r"cannot write to missing.fluid\.gif: No such file"),
        (["demo", "--output", "."], r"cannot write to \.: "),
        (["demo", "--frames", "0"], "at least 1, not '0'"),
        (["demo", "--frames", "many"], "at least 1, not 'many'"),
    ],
)
def test_mistakes_are_reported_before_simulating(arguments, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "film", lambda frames: pytest.fail("the simulation started"))
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)
    assert re.search(complaint, capsys.readouterr().err)
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_demo_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(frames):
        raise KeyboardInterrupt

    output = tmp_path / "old.gif"
    output.write_bytes(b"old")
    monkeypatch.setattr(cli, "film", interrupted)
    with pytest.raises(SystemExit, match="130"):
        cli.main(["demo", "--output", str(output)])
    assert output.read_bytes() == b"old"


@pytest.mark.skipif(sys.platform == "win32", reason="the owner is not checked there")
def test_cache_info_says_when_the_directory_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LW_OFFLINE_CACHE", "1")
    directory = tmp_path / f"user-{os.geteuid()}"
    directory.mkdir()
    for mode, is_off in (0o700, False), (0o770, True):
        directory.chmod(mode)
        cli.main(["cache", "info", "--path", str(tmp_path)])
        assert ("turned off" in capsys.readouterr().out) == is_off


def test_cache_info_and_clear(tmp_path, monkeypatch, capsys):
    @lw.kernel
    def one() -> int:
        return 1

    lw.init(offline_cache=True, offline_cache_file_path=tmp_path)
    assert one() == 1
    monkeypatch.setenv("LW_OFFLINE_CACHE_FILE_PATH", str(tmp_path / "other"))
    for arguments, report in [
        (["info"], r"other\S*: 0 entries"),
        (["info", "--path", str(tmp_path)], r": [23] entries, 0\.\d MiB of at most 256\.0 MiB"),
        (["clear", "--path", str(tmp_path)], r"Removed [23] entries"),
        (["info", "--path", str(tmp_path)], r": 0 entries"),
    ]:
        cli.main(["cache", *arguments])
        assert re.search(report, capsys.readouterr().out)
    assert not (tmp_path / "other").exists()
