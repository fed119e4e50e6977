"""A pydicom plugin for lossless and 12-bit JPEG, and JPEG-LS, by way of imagecodecs.

Hospital archives often store images so, and pydicom cannot read them unaided.
"""

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)
_JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)


def register() -> None:
    for syntax in _JPEG + _JPEG_LS:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    return syntax in _JPEG + _JPEG_LS


def decode_frame(data: bytes, runner: DecodeRunner) -> bytes:
    channels = (runner.samples_per_pixel,) if runner.samples_per_pixel > 1 else ()
    # Given this, the decoder refuses a frame that is larger than the tags said.
    out = np.empty((runner.rows, runner.columns, *channels), f"u{runner.bits_allocated // 8}")
    if runner.transfer_syntax in _JPEG_LS:
        samples = imagecodecs.jpegls_decode(data, out=out)
    else:
        # The tags name the colour model, so the decoder must not guess one and convert it.
        model = "RGB" if channels else "GRAYSCALE"
        samples = imagecodecs.jpeg8_decode(data, colorspace=model, outcolorspace=model, out=out)
    runner.set_option("planar_configuration", 0)
    return samples.tobytes()
