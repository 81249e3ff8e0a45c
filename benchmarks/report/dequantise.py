"""dequantise.py CASE FOLDER: saves 2^29 weights there, and prints Python's figures as JSON.

The weights are 32 copies of one random 4096 x 4096 matrix, half of it zeros. Python dequantises
each with the format's own library, or with PyTorch where that needs a GPU, and counts its zeros.
It starts from tensors that are in memory already, and works out none of the report's other figures.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bitsandbytes as bnb
import gguf
import mlx.core as mx
import numpy as np
import onnx
import torch
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from safetensors.torch import save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

LAYERS = 32
SIDE = 4096
SHIFTS = torch.arange(0, 32, 4, dtype=torch.int32)
GROUPS = {"num_bits": 4, "strategy": "group", "group_size": 128}
SCHEMES: dict[str, tuple[str, dict[str, Any]]] = {
    "int8": ("int-quantized", {"strategy": "channel"}),
    "fp8": ("float-quantized", {"type": "float", "strategy": "channel"}),
    "int4": ("pack-quantized", GROUPS),
    "int4-zero-points": ("pack-quantized", GROUPS | {"symmetric": False}),
    "nvfp4": (
        "nvfp4-pack-quantized",
        GROUPS | {"type": "float", "strategy": "tensor_group", "group_size": 16},
    ),
}

Count = Callable[[], Any]
"""Gives the nonzeros of one layer."""


def save(folder: Path, parts: dict[str, Any], config: dict[str, Any] | None = None) -> None:
    layers = {
        f"layers.{k}.{name}": part.contiguous().clone()
        for k in range(LAYERS)
        for name, part in parts.items()
    }
    save_file(layers, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"quantization_config": config or {}}))


def plain(case: str, folder: Path, weight: Any) -> Count:
    if case == "pytorch":
        torch.save({f"layers.{k}.weight": weight.clone() for k in range(LAYERS)}, folder / "m.pt")
    elif case == "onnx":
        raw, kind = weight.view(torch.int16).numpy().tobytes(), onnx.TensorProto.BFLOAT16
        tensors = [
            onnx.helper.make_tensor(f"w{k}", kind, weight.shape, raw, True) for k in range(LAYERS)
        ]
        graph = onnx.helper.make_graph([], "g", [], [], tensors)
        onnx.save(onnx.helper.make_model(graph), folder / "m.onnx")
    elif case == "fortran":
        weight = weight.half()
        layers: dict[str, Any] = {f"layers.{k}.weight": weight.numpy().T for k in range(LAYERS)}
        np.savez(folder / "m.npz", **layers)
    else:
        save(folder, {"weight": weight.T if case == "other-mask" else weight})
    return lambda: torch.count_nonzero(weight)


def compressed(case: str, folder: Path, weight: Any) -> Count:
    form, settings = SCHEMES[case]
    args = QuantizationArgs(**settings)
    scales = torch.rand(SIDE, SIDE // (args.group_size or SIDE)) / 4 + 0.25
    state = {"weight": weight, "weight_scale": scales.bfloat16()}
    if not args.symmetric:
        state["weight_zero_point"] = torch.randint(-2, 2, scales.shape, dtype=torch.int8)
    if case == "nvfp4":
        state |= {"weight_scale": scales, "weight_global_scale": torch.ones(1)}
    compressor = BaseCompressor.get_value_from_registry(form)
    scheme = QuantizationScheme(targets=["Linear"], weights=args)
    parts = compressor.compress(state, scheme)
    save(folder, parts)
    return lambda: torch.count_nonzero(compressor.decompress(parts, scheme)["weight"])


def words(*shape: int) -> Any:
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32)


def gptq_or_awq(case: str, folder: Path, weight: Any) -> Count:
    is_awq = case == "awq"
    order = SHIFTS[[0, 4, 1, 5, 2, 6, 3, 7]] if is_awq else SHIFTS
    groups = (torch.randperm if case == "gptq-act-order" else torch.arange)(SIDE) // 128
    codes = words(SIDE, SIDE // 8) if is_awq else words(SIDE // 8, SIDE)
    zeros = words(SIDE // 128, SIDE // 8) & 0x77777777
    scales = (torch.rand(SIDE // 128, SIDE) + 0.1).half()
    parts = {"qweight": codes, "qzeros": zeros, "scales": scales}
    save(
        folder,
        parts if is_awq else parts | {"g_idx": groups.int()},
        {"quant_method": case.split("-")[0]},
    )

    def count() -> Any:
        shifted = codes[:, :, None] >> order if is_awq else codes[:, None, :] >> order[:, None]
        points = ((zeros[:, :, None] >> order).to(torch.int8) & 15).flatten(1) + (not is_awq)
        levels = (shifted.to(torch.int8) & 15).reshape(SIDE, SIDE)
        return torch.count_nonzero(scales[groups] * (levels - points[groups]))

    return count


def nf4(case: str, folder: Path, weight: Any) -> Count:
    codes, state = bnb.functional.quantize_4bit(weight, quant_type="nf4", compress_statistics=True)
    parts = {f"weight.{name}": part for name, part in state.as_dict(packed=True).items()}
    save(folder, parts | {"weight": codes})
    return lambda: torch.count_nonzero(bnb.functional.dequantize_4bit(codes, state))


def mxfp4(case: str, folder: Path, weight: Any) -> Count:
    blocks = words(1, SIDE, SIDE // 32, 4).view(torch.uint8)
    scales = torch.randint(120, 130, blocks.shape[:-1], dtype=torch.uint8)
    save(folder, {"up_blocks": blocks[0], "up_scales": scales[0]})
    return lambda: torch.count_nonzero(convert_moe_packed_tensors(blocks, scales))


def mlx(case: str, folder: Path, weight: Any) -> Count:
    parts = mx.quantize(mx.array(weight.float().numpy()).astype(mx.float16))
    tensors = (torch.from_numpy(np.array(part)) for part in parts)
    save(folder, dict(zip(("weight", "scales", "biases"), tensors, strict=True)), {"bits": 4})
    return lambda: np.count_nonzero(np.array(mx.dequantize(*parts)) != 0)


def ggml(case: str, folder: Path, weight: Any) -> Count:
    kind = gguf.GGMLQuantizationType[case]
    # The gguf package cannot make these. Below 64, any two bytes are a small positive half.
    if case.endswith("_K") or case.startswith("IQ"):
        shape = gguf.quant_shape_to_byte_shape(weight.shape, kind)
        blocks = np.random.default_rng(0).integers(0, 64, shape, np.uint8)
    else:
        blocks = gguf.quantize(weight.float().numpy(), kind)
    file = gguf.GGUFWriter(folder / "m.gguf", "llama")
    for k in range(LAYERS):
        file.add_tensor(f"blk.{k}.weight", blocks, raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return lambda: np.count_nonzero(gguf.dequantize(blocks, kind) != 0)


def main() -> None:
    case, folder = sys.argv[1:]
    writers = {"nf4": nf4, "mxfp4": mxfp4, "mlx": mlx} | dict.fromkeys(SCHEMES, compressed)
    writers |= dict.fromkeys(("bfloat16", "other-mask", "fortran", "pytorch", "onnx"), plain)
    writers |= dict.fromkeys(("gptq", "gptq-act-order", "awq"), gptq_or_awq)
    torch.manual_seed(0)
    weight = (torch.randn(SIDE, SIDE) * (torch.rand(SIDE, SIDE) < 0.5)).bfloat16()
    count = writers.get(case, ggml)(case, Path(folder), weight)
    count()
    start = time.perf_counter()
    zeros = sum(SIDE * SIDE - int(count()) for _ in range(LAYERS))
    print(json.dumps({"seconds": time.perf_counter() - start, "zeros": zeros}))


if __name__ == "__main__":
    main()
