"""Packs polycl, its wheels and the benchmarks into one file, for a GPU machine with no network.

That machine needs x86-64, Python 3.12 and a driver. There, `python3 FILE` runs `gpu.py`.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import zipapp
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory

import cuda
import suite

MOST_BYTES = 60_000_000
_PLATFORMS = ("manylinux2010", "manylinux2014", "manylinux_2_27", "manylinux_2_28")
_JUNK = shutil.ignore_patterns("__pycache__", "*.so")

# NumPy comes last, so that CuPy keeps any that it was installed with.
_START = """\
import os, runpy, sys, tarfile, tempfile, zipfile

with tempfile.TemporaryDirectory() as folder:
    packed = zipfile.ZipFile(sys.argv[0]).open("kit.tar.xz")
    tarfile.open(fileobj=packed, mode="r|xz").extractall(folder, filter="data")
    sys.path[:] = [f"{folder}/benchmarks", f"{folder}/site", *sys.path[1:], f"{folder}/spare"]
    os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
    runpy.run_module("gpu", run_name="__main__")
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="such as polycl-gpu.pyz")
    output = parser.parse_args().output
    with TemporaryDirectory() as kit, TemporaryDirectory() as application:
        gather(Path(kit))
        with tarfile.open(Path(application, "kit.tar.xz"), "w:xz", preset=2) as archive:
            archive.add(kit, ".")
        Path(application, "__main__.py").write_text(_START)
        zipapp.create_archive(application, output)
    print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")
    return int(output.stat().st_size > MOST_BYTES)


def gather(kit: Path) -> None:
    root, site, project = suite.ROOT.parent, kit / "site", ConfigParser()
    project.read(root / "setup.cfg")
    needs = project["options"]["install_requires"].split()
    there = ["--python-version=3.12", *(f"--platform={name}_x86_64" for name in _PLATFORMS)]
    how = ["--quiet", "--only-binary=:all:", "--no-compile", f"--target={site}", *there]
    subprocess.run([sys.executable, "-m", "pip", "install", *how, *needs], check=True)
    (kit / "spare").mkdir()
    for part in list(site.glob("numpy*")):
        shutil.move(part, kit / "spare")
    for line in project["options"]["package_dir"].strip().splitlines():
        package, folder = map(str.strip, line.split("="))
        shutil.copytree(root / folder, site.joinpath(*package.split(".")), ignore=_JUNK)
    for folder in ("benchmarks", "samples"):
        shutil.copytree(root / folder, kit / folder, ignore=_JUNK)
    (prepared := kit / "benchmarks" / cuda.PREPARED.name).mkdir()
    for path in suite.files():
        for level in cuda.LEVELS if path.parent.name != "spellings" else ():
            (prepared / cuda.prepared_name(path, level)).write_text(cuda.ptx_of(path, level))


if __name__ == "__main__":
    sys.exit(main())
