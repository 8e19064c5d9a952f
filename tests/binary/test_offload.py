"""LLVM's offload container, against LLVM's own tools where they are installed."""

import subprocess
from pathlib import Path

import pytest

from polycl.binary import offload
from polycl.binary.errors import Malformed
from polycl.binary.formats import BUNDLE, recognise

IMAGES = (
    offload.Image(offload.Kind.PTX, {"triple": "nvptx64-nvidia-cuda", "arch": "sm_80"}, b"ptx"),
    offload.Image(
        offload.Kind.OBJECT, {"triple": "amdgcn-amd-amdhsa", "arch": "gfx90a"}, b"\0" * 9
    ),
)


def tool(name):
    found = sorted(Path("/usr/lib").glob(f"llvm-2[2-9]/bin/{name}"))
    return found[0] if found else pytest.skip(f"{name} of LLVM 22 is not installed")


def test_images_come_back_and_are_aligned():
    data = offload.write(IMAGES)
    assert offload.read(data) == IMAGES
    assert data.rindex(offload.MAGIC) % 8 == len(data) % 8 == 0
    assert recognise(data, "a.bundle").format is BUNDLE


def test_an_image_that_is_cut_short_is_refused():
    data = offload.write(IMAGES[:1])
    for size in range(1, len(data)):
        with pytest.raises(Malformed, match="truncated"):
            offload.read(data[:size])


def test_llvm_lists_what_polycl_writes(tmp_path):
    (path := tmp_path / "a.bundle").write_bytes(offload.write(IMAGES))
    listing = subprocess.check_output([tool("llvm-objdump"), "--offloading", path], text=True)
    assert "kind ptx arch sm_80 triple nvptx64-nvidia-cuda" in " ".join(listing.split())
    assert "kind elf arch gfx90a triple amdgcn-amd-amdhsa" in " ".join(listing.split())


def test_polycl_reads_what_llvm_writes(tmp_path):
    (tmp_path / "a.s").write_bytes(b"ptx")
    image = "--image=file=a.s,triple=nvptx64-nvidia-cuda,arch=sm_80"
    subprocess.run([tool("llvm-offload-binary"), image, image, "-o", "a"], cwd=tmp_path, check=True)
    assert offload.read((tmp_path / "a").read_bytes()) == (IMAGES[0], IMAGES[0])
