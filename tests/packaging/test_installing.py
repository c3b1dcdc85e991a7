"""Installed as users install it, and run far from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support import profiles, tools
from tests.support.driving import git


def run(*argv, cwd):
    done = subprocess.run([*map(str, argv)], cwd=cwd, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_init_import_and_build_work_in_an_empty_folder(tmp_path, way):
    source = tmp_path / "source"
    for name in ("collector", "site_src"):
        shutil.copytree(tools.ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(tools.ROOT / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=source)
        package = next(tmp_path.glob("*.whl"))
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "Source"]):
            git(*words, cwd=source)
        package = f"git+{source.as_uri()}"

    # Dependencies are borrowed from this environment, so that the test needs no network.
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    (site_packages,) = home.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = home / "bin/python"
    flags = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        "--no-compile",
    ]
    run(python, "-m", "pip", "install", *flags, package, cwd=tmp_path)
    shutil.rmtree(source)

    empty = tmp_path / "empty"
    empty.mkdir()
    assert str(home) in run(python, "-c", "import collector; print(collector.__file__)", cwd=empty)
    stats = profiles.write_stats(tmp_path / "s.csv", {"k": [1234]})
    run(home / "bin/collect", "init", cwd=empty)
    run(home / "bin/collect", "import", "k", "--optimized", stats, cwd=empty)
    run(python, "-m", "mkdocs", "build", "--strict", cwd=empty)
    assert "1.234 µs" in (empty / "site/kernels/k/index.html").read_text()
    assert "reduction" in run(home / "bin/collect", "list", cwd=empty)
    for name in (
        "executor/runtime/scheduler.cpp",
        "benchmarks/ke_harness.h",
        "builds/front_end/include/ke_prelude.h",
        "simulator/topology.yaml",
        "kernels/reduction/baseline.cu",
    ):
        assert (site_packages / "collector" / name).is_file()
