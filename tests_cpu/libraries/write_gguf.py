"""GGUF, by the gguf package."""

import gguf
import numpy as np
from cases import pruned, writer

# Where a block of each type has its 16-bit floats.
HALVES = {
    "Q4_0": [0], "Q4_1": [0, 2], "Q5_0": [0], "Q5_1": [0, 2], "Q8_0": [0], "Q2_K": [80, 82],
    "Q3_K": [108], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208], "TQ1_0": [52], "TQ2_0": [64],
    "IQ4_NL": [0], "IQ4_XS": [0], "MXFP4": [],
}  # fmt: skip


def random_blocks(name, shape):
    """Random bytes, but with scales that are often simple, so that offsets often cancel."""
    length, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = np.random.randint(0, 256, (shape[0], shape[1] // length, size), np.uint8)
    blocks &= np.random.choice(np.uint8([0xFF, 0xFF, 0x11, 0x88]), (*blocks.shape[:2], 1))
    choices = np.float16([0, 0.25, 0.25, -0.25, 0.5, -1, 0.0137, -0.21, 6e-8])
    for at in HALVES[name]:
        blocks[..., at : at + 2] = np.random.choice(choices, (*blocks.shape[:2], 1)).view(np.uint8)
    if name == "MXFP4":
        blocks[..., 0] = np.random.choice([0, 1, 2, 120, 127, 130], blocks.shape[:2])
    return blocks.reshape(shape[0], -1)


def save(path, tensors, **options):
    """`tensors` maps names to arrays, or to bytes and their type."""
    file = gguf.GGUFWriter(path, "llama", **options)
    file.add_token_list(["a", "b"])
    file.add_custom_alignment(64 if not options else 32)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        file.add_tensor(name, data, raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@writer()
def gguf_quantised(folder, shape):
    rows = shape[0] // 8
    tensors = {
        n: (random_blocks(n, (rows, shape[1])), gguf.GGMLQuantizationType[n]) for n in HALVES
    }
    save(folder / "m.gguf", tensors)
    return {name: gguf.dequantize(*tensor) for name, tensor in tensors.items()}


@writer()
def gguf_split(folder, shape):
    weights = {t: (pruned(3, 4, 8) * 9).numpy().astype(t) for t in ("f2", "f4", "f8", "i1", "i4")}
    save(folder / "m.gguf", weights, split_max_tensors=2, small_first_shard=True)
    return weights
