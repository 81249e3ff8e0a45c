"""Files of many slabs, against what the library that wrote each says is in it."""

import numpy as np
from cases import as_numpy, figures, threshold_for
from command import CommandTest
from safetensors.torch import load_file
from writers import WRITERS, write


class Writers(CommandTest):
    def check(self, name, shape):
        folder = self.folder / f"{name}-{shape[0]}"
        weights = write(name, folder, shape)
        for threshold in (0, threshold_for(weights.values())):
            for axis in (1, 0):
                found = self.tensors(folder, f"--threshold={threshold}", f"--nm-axis={axis}")
                self.assertEqual(found.keys(), weights.keys())
                for key, weight in weights.items():
                    wanted = figures(weight, threshold, axis)
                    self.assertEqual({field: found[key][field] for field in wanted}, wanted, key)
        for key, weight in weights.items():
            self.ndops("run", "select", *[f"{folder}:{key}"] * 3, "-o", "out.safetensors")
            loaded = as_numpy(load_file(self.folder / "out.safetensors")["out"])
            np.testing.assert_allclose(np.float64(loaded), np.float64(weight), 1e-6, 0, err_msg=key)

    def test_every_writer(self):
        for name in WRITERS:
            # In the second shape, a group of four rows is larger than a slab.
            for shape in ((1120, 4352), (32, 131_328)):
                with self.subTest(name, shape=shape):
                    self.check(name, shape)
