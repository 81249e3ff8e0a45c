"""PyTorch, quantised, GGUF and ONNX models."""

import json
import shutil
import struct

from command import SAMPLES, CommandTest, figures
from files import bitmask_parts, safetensors, shard_index
from model_files import Call, TorchTensor, gguf, onnx, onnx_node, onnx_tensor, torch_archive

ROW = [0, 0, 1, 2]


class Samples(CommandTest):
    def test_each_has_the_figures_that_its_library_gives(self):
        """tests_cpu/libraries/writers.py makes the samples."""
        for name, by_threshold in json.loads((SAMPLES / "expected.json").read_text()).items():
            for threshold, expected in by_threshold.items():
                with self.subTest(name, threshold=threshold):
                    tensors = self.tensors(
                        SAMPLES / name, "--nm-axis=1", f"--threshold={threshold}"
                    )
                    found = {
                        key: [tensor["shape"], *figures(tensor)][: len(expected[key])]
                        for key, tensor in tensors.items()
                    }
                    self.assertEqual(found, expected)

    def test_the_type_names_the_encoding_and_an_offset_gets_a_note(self):
        for sample, name, dtype, has_offset in (
            ("compressed_int4", "fc.weight", "int4", False),
            ("compressed_fp8_block", "fc.weight", "float8_e4m3fn", False),
            ("modelopt", "fc.weight", "nvfp4", False),
            ("gptq_3", "fc.weight", "gptq_int3", False),
            ("bitsandbytes_nf4_nested", "fc.weight", "nf4", False),
            ("mlx_4_float16", "fc.weight", "mlx_int4", True),
            ("gguf_quantised", "Q4_K", "Q4_K", True),
            ("gguf_quantised", "Q6_K", "Q6_K", False),
        ):
            tensor = self.tensors(SAMPLES / sample)[name]
            self.assertEqual((tensor["dtype"], tensor["role"]), (dtype, "weight"))
            self.assertEqual(any("real offset" in note for note in tensor["notes"]), has_offset)


class PyTorch(CommandTest):
    def test_a_pickle_that_names_os_system_does_nothing(self):
        saved = {"hook": Call("os", "system", "touch ran"), "w": TorchTensor((4,))}
        data = torch_archive(saved, ROW)
        self.assertIn(b"cos\nsystem\n", data)
        self.assertEqual(self.zeros(self.write("a.pt", data)), {"w": 2})
        self.assertFalse((self.folder / "ran").exists())

    def test_either_byte_order_and_a_repacked_archive_are_read(self):
        for order, deflate in (("big", False), ("little", True)):
            data = torch_archive(TorchTensor((2, 2), (1, 2)), [-0.0, 0, 1, 2], order, deflate)
            self.assertEqual(figures(self.only(data)), (2, 0, 1, None))

    def test_what_lies_beside_the_model_is_one_line_unless_all_is_asked_for(self):
        path = SAMPLES / "training_checkpoint" / "last.ckpt"
        report = self.report(path, "--min-sparsity", "0.4")
        self.assertEqual([skipped["name"] for skipped in report["skipped"]], ["ema and 1 more"])
        roles = {name: tensor["role"] for name, tensor in self.tensors(path, "--all").items()}
        self.assertEqual(len(roles), 9)
        self.assertEqual([name for name in roles if roles[name] == "weight"], ["ema.w", "weight"])
        self.assertIn("optimizer.state.0.exp_avg", roles)
        self.assertEqual(self.ndops("run", "count_nonzero", f"{path}:ema.w").stdout, "4\n")

    def test_tied_weights_count_once_and_either_name_selects_them(self):
        saved = {"wte": TorchTensor((1, 4)), "head": TorchTensor((1, 4)), "part": TorchTensor((2,))}
        self.write("a.pt", torch_archive(saved, ROW))
        self.assertEqual(self.zeros("a.pt"), {"part": 2, "wte": 2})
        notes = self.tensors("a.pt", "--include", "head")["wte"]["notes"]
        self.assertEqual(notes, ["tied to head, and counted once"])

    def test_a_tied_weight_with_a_mask_of_its_own_counts_apart(self):
        saved = {"a": TorchTensor((2,), offset=2), "b_orig": TorchTensor((2,), offset=2)}
        self.write("a.pt", torch_archive(saved | {"b_mask": TorchTensor((2,), offset=1)}, ROW))
        self.assertEqual(self.zeros("a.pt"), {"a": 0, "b": 1})

    def test_what_has_no_plain_elements_is_skipped_by_name_and_fails_a_gate(self):
        inner = TorchTensor((1, 4))
        for word, value in {
            "meta tensor": Call("torch._utils", "_rebuild_meta_tensor_no_storage", None, (2, 2)),
            "subclass": Call("torch._utils", "_rebuild_wrapper_subclass", "Packed", None, (2, 2)),
            "never called": Call("quantiser", "unpack", inner),
            "NumPy": Call("numpy.core.multiarray", "_reconstruct"),
        }.items():
            self.write("a.pt", torch_archive({"w": TorchTensor((1, 4)), "odd": value}, ROW))
            report = self.report("a.pt", "--require-nm", status=2)
            self.assertEqual([tensor["name"] for tensor in report["tensors"]], ["w"])
            self.assertIn(word, report["skipped"][0]["reason"])
            self.assertTrue(report["skipped"][0]["name"].startswith("odd"))

    def test_shards_under_an_index_are_one_checkpoint(self):
        for name in ("w_orig", "w_mask"):
            self.write(
                f"m/{name}.bin",
                torch_archive({name: TorchTensor((4,))}, ROW[:: 1 if "orig" in name else -1]),
            )
        index = shard_index(w_orig="w_orig.bin", w_mask="w_mask.bin")
        self.write("m/pytorch_model.bin.index.json", index)
        self.assertEqual(self.zeros("m"), {"w": 4})


class Quantised(CommandTest):
    def assert_skipped(self, path, cause):
        report = self.report(path, "--min-sparsity", "0", status=2)
        self.assertEqual([t["name"] for t in report["tensors"] if t["role"] != "other"], [])
        self.assertIn(cause, report["skipped"][0]["reason"])

    def test_a_layout_that_needs_its_config_is_skipped_without_it(self):
        for sample in ("gptq_4", "mlx_4_float16", "compressed_fp8_block"):
            shutil.copy(SAMPLES / sample / "model.safetensors", self.folder)
            self.assert_skipped(".", "no config")

    def test_gptq_is_read_as_its_own_config_says(self):
        shutil.copy(SAMPLES / "gptq_4" / "model.safetensors", self.folder)
        self.write("quantize_config.json", b'{"bits": 4, "group_size": 64}')
        self.assertEqual(self.zeros("."), self.zeros(SAMPLES / "gptq_4"))
        self.write("quantize_config.json", b'{"bits": 4, "checkpoint_format": "marlin"}')
        self.assert_skipped(".", "'marlin'")

    def test_integers_with_scales_that_fit_no_scheme_are_never_counted(self):
        byte, scale = ("U8", [2, 4], [0] * 8), ("F32", [1], [1])
        signed = ("I8", [2, 4], bytes(8))
        for tensors in (
            {"fc.weight": byte, "fc.weight_scale": scale},
            {"fc.weight": signed, "fc.weight_scale": ("U8", [2, 1], [127] * 2)},
            {"fc.weight": signed, "fc.scale": scale},
            {"fc.weight": ("I32", [2, 4], [0] * 8), "fc.weight_scale": scale},
            {"fc.W_q": byte, "fc.scale": scale, "fc.zero": scale},
            {"fc.weight._data._data": byte, "fc.weight._scale": scale},
            {"fc_blocks": ("U8", [1, 1, 16], [0] * 16)},
            {"fc.qweight": byte},
        ):
            self.assert_skipped(self.write("a", safetensors(tensors)), "packed integers")

    def test_plain_integers_beside_an_unrelated_scale_still_count(self):
        tensors = {"labels": ("U8", [1, 4], ROW), "logit_scale": ("F32", [], [1])}
        self.assertEqual(self.zeros(self.write("a", safetensors(tensors)))["labels"], 2)

    def test_a_bitmask_may_hold_quantised_values(self):
        parts = bitmask_parts("fc", [1, 4], [0] * 4, [1, 1, 0, 0])
        parts |= {"fc.compressed": ("I8", [2], b"\2\x10"), "fc.weight_scale": ("F32", [], [0.25])}
        self.assertEqual(self.only(safetensors(parts), "--threshold=0.5")["zeros"], 3)

    def test_a_scale_of_zero_infinity_or_underflow_decides_the_zeros(self):
        scales = struct.pack("<4f", 0, float("inf"), 1e-45, 1)
        # Each row is 0, 2^-9, 1 and NaN.
        codes = ("F8_E4M3", [4, 4], b"\0\1\x38\x7f" * 4)
        data = safetensors({"w": codes, "w_scale": ("F32", [4, 1], scales)})
        self.assertEqual(self.only(data)["zeros"], 3 + 0 + 2 + 1)


class Gguf(CommandTest):
    def test_a_type_that_is_not_read_is_skipped_by_name(self):
        tensors = [("a", [1, 256], 16, 0), ("b", [1, 4], 99, 96), ("c", [4], 24, 128)]
        report = self.report(self.write("a", gguf(tensors, bytes(132))))
        reasons = [skipped["reason"] for skipped in report["skipped"]]
        self.assertEqual(reasons, [f"the GGUF type {name} is not read" for name in ("IQ2_XXS", 99)])
        self.assertEqual(report["total"]["zeros"], 4)


class Onnx(CommandTest):
    WEIGHT = onnx_tensor("w", [4, 4], 1, raw=bytes(64))
    CODES = onnx_tensor("w", [4, 4], 2, raw=b"\7" * 12 + b"\x08" * 4)

    def test_the_axis_is_the_one_that_the_consumer_sums_over(self):
        for axis, nodes in (
            (0, [onnx_node("MatMul", "xw")]),
            (1, [onnx_node("MatMul", "wx")]),
            (0, [onnx_node("Gemm", "xw")]),
            (1, [onnx_node("Gemm", "xw", transB=1)]),
            (1, [onnx_node("Transpose", "w", "t"), onnx_node("MatMul", "xt")]),
            (0, [onnx_node("If", "c", body=onnx_node("MatMul", "xw"))]),
        ):
            self.assertEqual(self.only(onnx(*nodes, self.WEIGHT))["nm_axis"], axis)

    def test_an_embedding_is_dequantised_after_its_lookup(self):
        scale, zero = (
            onnx_tensor("s", [], 1, raw=b"\0\0\0\x3f"),
            onnx_tensor("z", [], 2, typed=b"\7"),
        )
        nodes = onnx_node("Gather", "wx", "g") + onnx_node("DequantizeLinear", "gsz")
        tensor = self.only(onnx(nodes, self.CODES, scale, zero))
        self.assertEqual((tensor["zeros"], tensor["role"]), (12, "embedding"))

    def test_integers_that_no_known_node_decodes_are_skipped(self):
        for node in (
            onnx_node("MatMulBnb4", "xw", domain="com.microsoft"),
            onnx_node("DequantizeLinear", ["w", "computed"]),
        ):
            report = self.report(self.write("a", onnx(node, self.CODES)), "--require-nm", status=2)
            self.assertEqual((report["tensors"], report["skipped"][0]["name"]), ([], "w"))

    def test_an_initializer_without_data_is_skipped(self):
        report = self.report(self.write("a", onnx(onnx_tensor("w", [4, 4], 1))))
        self.assertIn("no data", report["skipped"][0]["reason"])
