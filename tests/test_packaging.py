"""The folders reach the wheel as one package, by way of the source distribution."""

import configparser
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import polycl

ROOT = Path(__file__).parents[1]


def installed_name(path):
    folder, *rest = path.parts
    return "/".join(["polycl", *rest] if folder == "driver" else ["polycl", folder, *rest])


@pytest.mark.parametrize("compiler", ["gcc", "no-such-compiler"])
def test_the_wheel_holds_every_source_and_data_file_and_nothing_else(tmp_path, compiler):
    folders = [init.parent.name for init in ROOT.glob("*/__init__.py")]
    folders = set(folders) - {"tests", "benchmarks"}
    copy = tmp_path / "copy"
    for folder in folders:
        shutil.copytree(
            ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", "*.so")
        )
    expected = {installed_name(p.relative_to(copy)) for p in copy.rglob("*") if p.is_file()}
    for name in ("setup.cfg", "setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)

    environment = os.environ | {"CC": compiler}
    build = [sys.executable, "-m", "build", "-o", tmp_path, copy]
    subprocess.run(build, check=True, env=environment)

    (path,) = tmp_path.glob(f"polycl-{polycl.__version__}-cp311-abi3-*.whl")
    wheel = zipfile.ZipFile(path)
    expected |= {"polycl/runtime/layer/native.abi3.so"} if compiler == "gcc" else set()
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert "polycl/py.typed" in expected
    entry_points = configparser.ConfigParser()
    entry_points.read_string(
        wheel.read(f"polycl-{polycl.__version__}.dist-info/entry_points.txt").decode()
    )
    assert dict(entry_points["console_scripts"]) == {"polycl": "polycl.cli:main"}
