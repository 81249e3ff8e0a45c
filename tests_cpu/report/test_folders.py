"""Which files of a folder count, so that each weight counts once."""

import json
import os
import pickle
import resource
import shutil

from command import EXAMPLE, SAMPLES, CommandTest
from files import npy, npz, safetensors, shard_index, vectors
from model_files import TorchTensor, torch_archive

MATRIX = ("F32", [1, 4], [0, 0, 1, 1])


class Folders(CommandTest):
    def test_the_example_network_has_the_counts_that_pytorch_finds(self):
        expected = json.loads((EXAMPLE / "expected.json").read_text())
        expected = expected["weights"] | {"images": expected["images"]}
        report = self.report(EXAMPLE)
        self.assertEqual((len(report["tensors"]), report["skipped"]), (len(expected), []))
        for tensor in report["tensors"]:
            wanted = expected[tensor["name"]]
            self.assertEqual({field: tensor[field] for field in wanted}, wanted)
            self.assertEqual(tensor["nm_violations"] == 0, tensor["name"] == "fc2.weight")

    def test_bytes_decide_what_is_read_and_the_rest_is_ignored(self):
        self.write("m/sub/weights.bin", vectors(a=[0]))
        self.write("m/misnamed.npy", npz({"b.npy": npy([0, 0])}))
        self.write("m/.git/c.npy", npy([0]))
        self.write("m/._misnamed.npy", b"\0\5\x16\7")
        self.write("m/config.json", b'{"abc": {"d": 1}}')
        self.write("m/index.html", b"<html>")
        self.write("m/code.zip", npz({"a.py": b""}))
        self.write("m/__init__.py", b"")
        os.mkfifo(self.folder / "m/pipe")
        (self.folder / "m/loop").symlink_to(self.folder / "m")
        (self.folder / "m/broken").symlink_to("nowhere")
        report = self.report("m")
        found = [(tensor["file"], tensor["name"]) for tensor in report["tensors"]]
        self.assertEqual(found, [("m/misnamed.npy", "b"), ("m/sub/weights.bin", "a")])
        self.assertEqual(report["skipped"], [])

    def test_a_hugging_face_cache_counts_each_weight_once(self):
        files = {
            "one.safetensors": vectors(**{"layer.10": [0]}),
            "two.safetensors": vectors(**{"layer.2": [0, 0]}),
            "consolidated.safetensors": vectors(whole=[0, 0, 0]),
            "model.safetensors.index.json": shard_index(
                **{"layer.10": "one.safetensors", "layer.2": "two.safetensors"}
            ),
        }
        (self.folder / "m/snapshots/main").mkdir(parents=True)
        for number, (name, data) in enumerate(files.items()):
            self.write(f"m/blobs/{number}", data)
            (self.folder / "m/snapshots/main" / name).symlink_to(f"../../blobs/{number}")
        report = self.report("m", "m/snapshots/main/one.safetensors", "m")
        self.assertEqual([tensor["name"] for tensor in report["tensors"]], ["layer.2", "layer.10"])
        self.assertEqual(
            [skipped["file"] for skipped in report["skipped"]],
            ["m/snapshots/main/consolidated.safetensors"],
        )

    def test_an_index_is_read_as_editors_save_it(self):
        self.write("one.safetensors", vectors(a=[0]))
        text = shard_index(a="./one.safetensors").replace(b"\n", b"\r\n")
        self.assertEqual(self.zeros(self.write("index.json", b"\xef\xbb\xbf" + text)), {"a": 1})

    def test_a_variant_is_skipped_only_beside_its_original(self):
        for name in ("unet", "unet.fp16", "vae.fp16", "unet.1"):
            self.write(f"{name}.safetensors", vectors(**{name: [0]}))
        report = self.report(".")
        self.assertEqual({t["name"] for t in report["tensors"]}, {"unet", "unet.1", "vae.fp16"})
        self.assertEqual(report["skipped"][0]["reason"], "a variant of unet.safetensors")

    def test_a_variant_that_links_to_its_original_does_not_hide_it(self):
        self.write("unet.safetensors", vectors(a=[0]))
        (self.folder / "unet.fp16.safetensors").symlink_to("unet.safetensors")
        self.assertEqual(self.zeros("."), {"a": 1})

    def test_models_that_are_not_read_are_listed_beside_readable_files(self):
        self.write("a.npy", npy([0]))
        self.write("b.keras", npz({"config.json": b"{}", "model.weights.h5": b""}))
        self.write("c.tflite", b"\x1c\0\0\0TFL3")
        self.write("d.bin", b"version https://git-lfs.github.com/spec/v1\n")
        self.write("e.pb", b"\x08\x01\x12\x01x")
        reasons = [skipped["reason"] for skipped in self.report(".")["skipped"]]
        for reason, word in zip(reasons, ("Keras", "TFLite", "LFS", "no ONNX graph"), strict=True):
            self.assertIn(word, reason)

    def test_a_trainers_files_are_neither_weights_nor_errors(self):
        self.write("m/model.pt", torch_archive({"w": TorchTensor((1, 4))}, [0, 0, 1, 1]))
        for name in ("optimizer.pt", "scheduler.pt", "rng_state_0.pth", "training_args.bin"):
            self.write(f"m/{name}", torch_archive({"x": TorchTensor((1, 4))}, [1] * 4))
        self.write("m/settings.pt", torch_archive({"lr": 0.1}))
        self.write("m/tokens.bin", bytes(range(100)))
        report = self.report("m", "--require-nm")
        self.assertEqual([tensor["name"] for tensor in report["tensors"]], ["w"])
        self.assertEqual(
            {each["reason"] for each in report["skipped"]}, {"a trainer's state, not weights"}
        )

    def test_any_part_of_a_split_gguf_stands_for_all_of_them_once(self):
        shutil.copytree(SAMPLES / "gguf_split", self.folder / "m")
        parts = sorted((self.folder / "m").iterdir())
        for paths in (["m"], parts, parts[2:3]):
            report = self.report(*paths)
            self.assertEqual((len(report["tensors"]), len(report["checkpoints"])), (5, 1))
        parts[1].unlink()
        self.assertIn(f"'{parts[1].name}' is missing", self.ndops("report", "m", status=2).stderr)
        for part in (parts[0], parts[2]):
            part.rename(self.folder / "alone.gguf")
            self.assertIn("of 4 of a split", self.ndops("report", "alone.gguf", status=2).stderr)


class Copies(CommandTest):
    def save(self, path, *names):
        if path.endswith(".safetensors"):
            return self.write(path, safetensors(dict.fromkeys(names, MATRIX)))
        saved = {name: TorchTensor((1, 4), offset=4 * k) for k, name in enumerate(names)}
        return self.write(path, torch_archive(saved, MATRIX[2] * len(names)))

    def unseen(self, *paths):
        """The files that keep a gate from passing."""
        failures = self.report(*paths, "--require-nm", status=2)["gates"]["failures"]
        return [failure["file"] for failure in failures]

    def test_beside_safetensors_other_formats_are_copies_unless_they_are_named(self):
        for name, sample in {
            "m/pytorch_model.bin": "state_dict_zip2/m.pth",
            "m/onnx/model.onnx": "onnx_nbits_4/m.onnx",
            "m/q.gguf": "gguf_quantised/m.gguf",
        }.items():
            self.write(name, (SAMPLES / sample).read_bytes())
        self.assertEqual(len(self.report("m")["checkpoints"]), 3)
        self.save("m/model.safetensors", "w")
        self.write("m/pytorch_model.bin.index.json", shard_index(w="absent.bin"))
        self.save("m/original/consolidated.00.pth", "renamed")
        tied = dict.fromkeys(("head", "w"), TorchTensor((1, 4)))
        self.write("m/last.ckpt", torch_archive(tied, MATRIX[2]))
        report = self.report("m", "--require-nm")
        self.assertEqual((len(report["tensors"]), len(report["skipped"])), (1, 6))
        self.assertEqual(list(self.tensors("m/pytorch_model.bin")), ["fc.bias", "fc.weight"])

    def test_a_file_with_other_weights_is_no_copy(self):
        self.save("m/model.safetensors", "w")
        others = [self.save(f"m/{name}", "x") for name in ("2_Dense/pytorch_model.bin", "mm.bin")]
        self.assertEqual((list(self.tensors("m")), self.unseen("m")), (["w"], others))
        self.assertEqual(len(self.tensors("m", *others, "--require-nm")), 2)

    def test_nor_is_one_with_other_shapes_a_head_alone_or_packed_words(self):
        self.save("m/student.safetensors", "w")
        self.save("m/head.pt", "lm_head.weight")
        self.write("m/teacher.pt", torch_archive({"w": TorchTensor((2, 4))}, [1] * 8))
        self.assertEqual(self.unseen("m"), ["m/head.pt", "m/teacher.pt"])
        self.save("n/a.safetensors", "w")
        self.write("n/model.safetensors.index.json", shard_index(w="a.safetensors"))
        self.write("n/mtp.safetensors", (SAMPLES / "awq/model.safetensors").read_bytes())
        self.assertEqual(self.unseen("n"), ["n/mtp.safetensors"])

    def test_an_export_is_no_copy_of_far_smaller_safetensors(self):
        self.write("m/onnx/q.gguf", (SAMPLES / "gguf_quantised/m.gguf").read_bytes())
        self.save("m/stats.safetensors", "w")
        self.assertEqual(self.unseen("m"), ["m/onnx/q.gguf"])
        self.save("m/unet.safetensors", *(f"w{k}" for k in range(20)))
        self.ndops("report", "m", "--require-nm")

    def test_a_model_is_no_copy_of_its_adapter(self):
        self.save("m/adapter_model.safetensors", "w.lora_A")
        self.save("m/adapter_model.bin", "w.lora_A")
        self.save("m/pytorch_model.bin", "w")
        self.write("m/q.gguf", (SAMPLES / "gguf_quantised/m.gguf").read_bytes())
        self.assertEqual(self.unseen("m"), ["m/pytorch_model.bin", "m/q.gguf"])

    def test_a_pytorch_model_has_copies_too(self):
        for name in ("pytorch_model.bin", "rust_model.ot", "original/consolidated.00.pth"):
            self.save(f"m/{name}", "w")
        self.write("m/tf_model.h5", b"\x89HDF\r\n\x1a\n" + bytes(16))
        self.write("m/flax_model.msgpack", b"\x81\xa6params" + bytes(16))
        report = self.report("m", "--require-nm")
        self.assertEqual((len(report["tensors"]), len(report["skipped"])), (1, 4))

    def test_a_cache_may_have_each_format_in_a_revision_of_its_own(self):
        self.save("m/snapshots/a/pytorch_model.bin", "w")
        self.save("m/snapshots/b/model.safetensors", "w")
        self.assertEqual(self.report("m", "--require-nm")["total"]["elements"], 4)

    def test_a_file_that_is_named_is_read_whichever_path_comes_first(self):
        self.save("m/model.safetensors", "w")
        variant = self.save("m/model.fp16.safetensors", "x")
        for paths in (("m", variant), (variant, "m")):
            report = self.report(*paths)
            self.assertEqual((len(report["tensors"]), report["skipped"]), (2, []))

    def test_a_failed_download_fails_a_gate_and_other_files_do_not(self):
        self.write("m/w.npy", npy(MATRIX[2], (1, 4)))
        self.write("m/args.pkl", pickle.dumps({"rate": 0.1}))
        self.write("m/vocabulary.pkl", pickle.dumps([str(k) for k in range(20_000)]))
        self.write("m/model.onnx_data", b"<" + bytes(range(64)))
        self.write("m/empty.bin", b"")
        self.write("m/noise.pt", bytes(range(64)))
        self.ndops("report", "m", "--require-nm")
        failed = {"a.pt": b"", "b.onnx": b"<html>", "c.gguf": bytes(64), "flax_model.msgpack": b"x"}
        failed["weights.pkl"] = pickle.dumps("numpy.core.multiarray")
        paths = [self.write(f"m/{name}", data) for name, data in failed.items()]
        self.assertEqual(self.unseen("m"), paths)

    def test_a_glob_for_tensors_does_not_excuse_a_file_by_its_folder(self):
        self.save("normal/model.safetensors", "w", "norm")
        other = self.save("normal/head.bin", "x")
        self.assertEqual(self.unseen("normal", "--exclude", "*norm*"), [other])

    def test_shards_without_an_index_must_all_be_there(self):
        for ending in ("safetensors", "bin"):
            for k in (1, 3):
                self.save(f"{ending}/model-0000{k}-of-00003.{ending}", f"w{k}")
            self.assertEqual(self.unseen(ending), [f"{ending}/model-00002-of-00003.{ending}"])
            self.save(f"{ending}/model-00002-of-00003.{ending}", "w2")
            self.assertEqual(len(self.tensors(ending, "--require-nm")), 3)

    def test_shards_may_be_numbered_from_zero(self):
        for k in (0, 1):
            self.save(f"m/model-0000{k}-of-00002.safetensors", f"w{k}")
        self.assertEqual(self.report("m", "--require-nm")["skipped"], [])

    def test_a_whole_bin_beside_its_shards_does_not_double_the_total(self):
        shard = "pytorch_model-00001-of-00001.bin"
        self.write("pytorch_model.bin.index.json", shard_index(w=self.save(shard, "w")))
        self.save("pytorch_model.bin", "w")
        self.assertEqual((self.zeros("."), self.unseen(".")), ({"w": 2}, ["./pytorch_model.bin"]))

    def test_shards_of_an_older_save_do_not_count_beside_any_index(self):
        for folder, index, shard in (
            ("a", "pytorch_model.bin.index.json", "pytorch_model-{}.bin"),
            ("b", "model.safetensors.index.fp16.json", "model.fp16-{}.safetensors"),
        ):
            for numbers in ("00001-of-00001", "00001-of-00002"):
                self.save(f"{folder}/{shard.format(numbers)}", "w")
            self.write(f"{folder}/{index}", shard_index(w=shard.format("00001-of-00001")))
            self.assertEqual(self.report(folder, "--require-nm")["total"]["elements"], 4)


class Shards(CommandTest):
    def save(self, index, **shards):
        """Writes shards of the named matrices, and an index that gives each to its last shard."""
        listed = {}
        for shard, names in shards.items():
            self.write(f"m/{shard}.safetensors", safetensors(dict.fromkeys(names, MATRIX)))
            listed |= dict.fromkeys(names, f"{shard}.safetensors")
        if index:
            self.write(f"m/{index}", shard_index(**listed))

    def counted(self, *words):
        """Under a gate, which a mere copy must not fail."""
        report = self.report(*(words or ["m"]), "--require-nm")
        return [(os.path.basename(tensor["file"]), tensor["name"]) for tensor in report["tensors"]]

    def test_the_index_says_which_copy_of_a_tensor_counts(self):
        self.save("model.safetensors.index.json", a="vw", b="w")
        expected = [("a.safetensors", "v"), ("b.safetensors", "w")]
        self.assertEqual(self.counted(), expected)
        self.assertEqual(self.counted(*sorted((self.folder / "m").iterdir())), expected)
        self.assertEqual(self.counted("m/a.safetensors", "m"), expected)
        self.assertIn("stale copy", self.report("m")["skipped"][0]["reason"])

    def test_two_paths_to_one_shard_do_not_make_its_tensors_stale(self):
        self.save(None, a="vw")
        (self.folder / "m/b.safetensors").symlink_to("a.safetensors")
        self.write("m/m.safetensors.index.json", shard_index(v="a.safetensors", w="b.safetensors"))
        self.assertEqual([name for _, name in self.counted()], ["v", "w"])

    def test_a_tensor_that_the_index_omits_counts_only_if_there_is_one(self):
        self.save(None, a="vxy", b="wy")
        self.write("m/m.safetensors.index.json", shard_index(v="a.safetensors", w="b.safetensors"))
        self.assertEqual(list(self.tensors("m")), ["v", "w", "x"])
        self.assertIn("--exclude 'y'", self.ndops("report", "m", "--require-nm", status=2).stderr)

    def test_a_listed_tensor_that_is_missing_is_an_error(self):
        self.save("model.safetensors.index.json", a="vwx", b="y")
        self.save(None, a="v", b="wy")
        report = self.report("m", status=2)
        self.assertEqual([tensor["name"] for tensor in report["tensors"]], ["v", "y"])
        self.assertIn(
            "'a.safetensors' does not hold 'w', nor 1 more", report["errors"][0]["reason"]
        )

    def test_a_consolidated_copy_never_doubles_the_total(self):
        self.save("consolidated.safetensors.index.json", **{"consolidated-1": "c", "part": "d"})
        self.assertEqual([name for _, name in self.counted()], ["c", "d"])
        self.save(None, model="w", consolidated="c")
        self.assertEqual(self.counted(), [("model.safetensors", "w")])
        (self.folder / "m/model.safetensors").unlink()
        self.save("model.safetensors.index.json", one="w")
        self.assertEqual(self.counted(), [("one.safetensors", "w")])

    def test_indexes_of_different_models_both_count(self):
        self.save("encoder.safetensors.index.json", a="v")
        self.save("decoder.safetensors.index.json", b="w")
        self.assertEqual([name for _, name in self.counted()], ["w", "v"])

    def test_a_sharded_variant_counts_only_without_its_original(self):
        for shard in ("model.fp16-00001-of-00001", "model-00001-of-00001.fp16"):
            with self.subTest(shard):
                self.setUp()
                self.save("model.safetensors.index.fp16.json", **{shard: "vw"})
                self.assertEqual(
                    [entry["path"] for entry in self.report("m")["checkpoints"]],
                    ["m/model.safetensors.index.fp16.json"],
                )
                self.save(None, model="w")
                self.assertEqual(self.counted(), [("model.safetensors", "w")])
                (self.folder / "m/model.safetensors.index.fp16.json").unlink()
                self.assertEqual(self.counted(), [("model.safetensors", "w")])

    def test_of_variants_alone_the_widest_counts(self):
        self.save(None, **{"unet.fp16": "w", "unet.bf16": "w", "unet.fp8": "w"})
        self.assertEqual(self.counted(), [("unet.bf16.safetensors", "w")])

    def test_a_file_outside_the_index_fails_a_gate_unless_it_is_an_older_save(self):
        self.save("model.safetensors.index.json", a="vw")
        self.save(None, older="w")
        self.assertEqual(len(self.counted()), 2)
        self.save(None, adapter="x")
        errors = self.ndops("report", "m", "--require-nm", status=2).stderr
        self.assertIn("--exclude 'm/adapter.safetensors'", errors)
        for glob in ("m/adapter.safetensors", "adapter.*"):
            self.assertEqual(len(self.counted("m", "--exclude", glob)), 2)

    def test_the_file_that_transformers_prefers_to_the_index_fails_a_gate(self):
        self.save("model.safetensors.index.json", a="w")
        self.save(None, model="w")
        self.assertIn("in place of", self.ndops("report", "m", "--require-nm", status=2).stderr)

    def test_any_variant_of_an_index_is_skipped_beside_the_plain_one(self):
        self.save("model.safetensors.index.json", a="w")
        self.save("model.safetensors.index.non_ema.json", b="w")
        self.assertEqual(self.counted(), [("a.safetensors", "w")])

    def test_a_checkpoint_says_if_an_earlier_one_has_some_of_its_shards(self):
        self.save("a.safetensors.index.json", one="v", two="w")
        self.save("b.safetensors.index.json", one="v", three="w")
        self.assertIn("leave out 1 shard", self.ndops("report", "m").stderr)

    def test_a_volumes_lost_and_found_is_not_searched(self):
        self.write("m/a.npy", npy([0]))
        self.write("m/lost+found/b.npy", npy([0]))
        (self.folder / "m/lost+found").chmod(0)
        self.assertEqual(self.zeros("m"), {"a": 1})

    def test_there_may_be_more_shards_than_open_files(self):
        self.save("model.safetensors.index.json", **{f"s{k}": [f"w{k}"] for k in range(100)})
        tensors = self.tensors(
            "m",
            env={"NDOPS_THREADS": "2"},  # under UBSan, each thread may have a pipe open
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
        )
        self.assertEqual(len(tensors), 100)

    def test_files_that_are_counted_side_by_side_give_what_one_thread_does(self):
        # There are enough matrices for the page's pictures to shrink on the way.
        for k in range(300):
            rows = 2000 if k % 50 == 0 else 130
            matrix = npy((bytes(k) + b"\1" * (300 - k)) * rows, (rows, 300), "|u1")
            data = npz({f"w{k}.npy": matrix}, deflate=True)
            self.write(f"m/{k}.npz", data[:-30] if k % 100 == 7 else data)
        seen = []
        for threads in ("1", "0"):
            words = ["report", "m", "--json", "--html=page.html"]
            done = self.ndops(*words, status=2, env={"NDOPS_THREADS": threads})
            seen.append((done.stdout, done.stderr, (self.folder / "page.html").read_text()))
        self.assertTrue(seen[0] == seen[1])
        self.assertEqual(
            [(each["name"], each["zeros"]) for each in json.loads(done.stdout)["tensors"]],
            [(f"w{k}", k * (2000 if k % 50 == 0 else 130)) for k in range(300) if k % 100 != 7],
        )
