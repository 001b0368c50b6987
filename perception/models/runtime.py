"""OpenVINO, with its telemetry off and one thread for each inference."""

import functools
import sys
from typing import Any

# OpenVINO reports its own import to Intel if it can import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["compile_model", "core", "openvino", "share_among", "with_byte_input"]

_streams = 1


def share_among(cameras: int) -> None:
    """Lets each model that is compiled from now on serve a camera on every core at once."""
    global _streams
    _streams = min(cameras, core().get_property("CPU", "RANGE_FOR_STREAMS")[1])


@functools.cache
def core() -> Any:
    return openvino.Core()


def compile_model(model: Any, precision: str | None = None) -> Any:
    """Compiles for one thread an inference, which is the cheapest way to run many cameras.

    `precision` is "f32" or "bf16"; by default, bf16 where the processor has it. OpenVINO's own
    default on Arm is f16, whose range is too narrow to take on trust.

    Its cache of compiled models is not used. That would save 0.3 s at a start, but it needs a
    folder that can be written, and is never pruned.
    """
    fastest = core().get_property("CPU", "INFERENCE_PRECISION_HINT")
    settings = {
        "INFERENCE_NUM_THREADS": _streams,
        "NUM_STREAMS": _streams,
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": precision
        or ("bf16" if fastest == openvino.Type.bf16 else "f32"),
    }
    return core().compile_model(model, "CPU", settings)


def with_byte_input(model: Any, mean: float, scale: float) -> Any:
    """Makes a model for normalised RGB take bytes, which is cheaper than converting in NumPy."""
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(scale)
    return steps.build()
