"""What the writers share. A writer saves a model in a folder with the format's own library.

It is called with the folder and a shape whose lengths are multiples of 16 and of 256, and returns
the weights that the library itself gives back, by name.
"""

import json
import warnings

import numpy as np
import torch
from safetensors.torch import save_file

warnings.simplefilter("ignore")
WRITERS = {}


def writer(*variants):
    """Registers a writer, once for each variant, which is then its last argument."""

    def register(write):
        if not variants:
            WRITERS[write.__name__] = write
        for variant in variants:
            WRITERS[f"{write.__name__}_{variant}"] = lambda *given, v=variant: write(*given, v)
        return write

    return register


def write(name, folder, shape):
    """Seeded. The weights come back as NumPy arrays."""
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    np.random.seed(0)
    return {key: as_numpy(value) for key, value in WRITERS[name](folder, shape).items()}


def as_numpy(value):
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    value = value.detach()
    value = value.dequantize() if value.is_quantized else value.to_dense()
    if value.is_floating_point() and value.dtype != torch.float64:
        value = value.float()
    return value.resolve_conj().resolve_neg().numpy()


def pruned(*shape):
    """Random, with half of the elements zero and a dead slice along each of the first two axes."""
    weight = torch.randn(shape) * (torch.rand(shape) < 0.5)
    if len(shape) >= 2:
        weight[-1] = weight[:, -1] = 0
    return weight


def random_scales(*shape, dtype=torch.float32):
    """Some are negative, and some are zero."""
    return ((torch.rand(shape) - 0.2) * (torch.rand(shape) < 0.9) / 8).to(dtype)


def save(folder, tensors, config=None):
    save_file(
        {k: v.detach().contiguous() for k, v in tensors.items()}, folder / "model.safetensors"
    )
    if config:
        (folder / "config.json").write_text(json.dumps({"quantization_config": config}))


def figures(weight, threshold=0.0, axis=1):
    """The report's figures, by NumPy."""
    live = ~(np.abs(weight.astype(np.complex128)) <= threshold)
    found = {"shape": list(weight.shape), "zeros": int((~live).sum())}
    if weight.ndim < 2 or weight.size == 0:
        return found
    for field, own in (("zero_rows", 0), ("zero_columns", 1)):
        found[field] = int((~live.any(tuple(k for k in range(live.ndim) if k != own))).sum())
    found["nm_violations"] = None
    if weight.shape[axis] % 4 == 0:
        groups = np.moveaxis(live, axis, -1).reshape(-1, 4)
        found["nm_violations"] = int((groups.sum(1) > 2).sum())
    return found


def threshold_for(weights):
    """One that is amid the magnitudes, but not so near any that a last bit could matter."""
    sizes = np.unique(np.concatenate([np.abs(w.astype(np.complex128)).ravel() for w in weights]))
    sizes = sizes[np.isfinite(sizes)]
    middle = sizes[len(sizes) // 4 : 3 * len(sizes) // 4 + 2]
    widest = np.argmax(np.diff(middle) / middle[1:])
    return float(middle[widest] + middle[widest + 1]) / 2
