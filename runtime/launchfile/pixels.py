"""OpenCL's kinds of image and formats of pixel, under the names that launch files use."""

from polycl.ir import types
from polycl.runtime.launchfile.elements import Element

DIMENSIONS = {
    "image1d_t": 1,
    "image1d_buffer_t": 1,
    "image1d_array_t": 2,
    "image2d_t": 2,
    "image2d_depth_t": 2,
    "image2d_array_t": 3,
    "image2d_array_depth_t": 3,
    "image3d_t": 3,
}
ORDERS = {
    **dict.fromkeys(("R", "A", "INTENSITY", "LUMINANCE", "DEPTH"), 1),
    **dict.fromkeys(("RG", "RA"), 2),
    **dict.fromkeys(("RGBA", "BGRA", "ARGB", "ABGR", "sRGBA", "sBGRA"), 4),
    "RGB": 1,  # Only with the channel types that pack a whole pixel into one integer.
}
CHANNELS = {
    "float": types.FLOAT,
    "half_float": types.HALF,
    "snorm_int8": types.CHAR,
    "snorm_int16": types.SHORT,
    "unorm_int8": types.UCHAR,
    "unorm_int16": types.USHORT,
    "signed_int8": types.CHAR,
    "signed_int16": types.SHORT,
    "signed_int32": types.INT,
    "unsigned_int8": types.UCHAR,
    "unsigned_int16": types.USHORT,
    "unsigned_int32": types.UINT,
    "unorm_short_565": types.USHORT,
    "unorm_short_555": types.USHORT,
    "unorm_int_101010": types.UINT,
}


def pixel(order: str, channel: str) -> Element:
    return Element(CHANNELS[channel], ORDERS[order])


def is_rounded(channel: str) -> bool:
    """Whether each integer stands for a float, which a write rounds to the nearest step."""
    return channel.endswith(("norm_int8", "norm_int16"))
