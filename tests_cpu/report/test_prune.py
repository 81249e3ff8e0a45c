"""`ndops prune` gives what a stable sort does, and copies everything else."""

import itertools
import json
import math
import random
import re
import struct

from command import SAMPLES, CommandTest
from files import (
    SAFETENSORS_PACKING,
    bitmask_parts,
    npy,
    npz,
    read_safetensors,
    safetensors,
    scipy_npz,
    shard_index,
)
from model_files import TorchTensor, torch_archive

DRAW = random.Random(13)


def noise(*shape, dtype="F32", levels=40):
    """Few levels, so that the threshold falls among ties."""
    return dtype, list(shape), [DRAW.randint(-levels, levels) / 8 for _ in range(math.prod(shape))]


def pruned(values, lines, k):
    """Zeroes the k smallest of each line, which is a list of places."""
    values = list(values)
    for line in lines:
        for place in sorted(line, key=lambda at: abs(values[at]))[:k]:
            values[place] = 0
    return values


def lines_of(size, length, step=1):
    starts = (at for at in range(size) if at // step % length == 0)
    return [range(start, start + length * step, step) for start in starts]


def count_for(share, length):
    return next(k for k in itertools.count() if k / length >= share)


class Prune(CommandTest):
    def values(self, path):
        _, tensors = read_safetensors((self.folder / path).read_bytes())
        return {
            name: [x for (x,) in struct.iter_unpack(f"<{SAFETENSORS_PACKING[dtype]}", data)]
            for name, (dtype, _, data) in tensors.items()
        }

    def prune(self, data, *words, name="in"):
        self.done = self.ndops("prune", self.write(name, data), "-o", "out", "--force", *words)
        return self.values("out")

    def refusal(self, *words):
        message = self.ndops("prune", *words, "-o", "out", status=2).stderr
        self.assertFalse((self.folder / "out").exists())
        return message

    def listing(self, folder):
        root = self.folder / folder
        return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}

    def test_one_threshold_spans_types_and_shards_with_ties_in_the_reports_order(self):
        first = {"l.10.weight": noise(300, 200, dtype="F16"), "l.2.bias": noise(9)}
        second = {"l.9.weight": noise(150, 301), "l.2.weight": noise(7, 5), "wte": noise(4, 4)}
        self.write("in/a.safetensors", safetensors(first))
        self.write("in/b.safetensors", safetensors(second))
        shards = dict.fromkeys(first, "a.safetensors") | dict.fromkeys(second, "b.safetensors")
        self.write("in/model.safetensors.index.json", shard_index(**shards))
        before = {name: values for name, (_, _, values) in (first | second).items()}
        order = ["l.2.weight", "l.9.weight", "l.10.weight"]
        joined = [value for name in order for value in before[name]]
        for share in (0, 0.001, 0.37, 0.5, 1):
            done = self.ndops("prune", "in", "-o", "out", "--force", f"--sparsity={share}")
            after = self.values("out/a.safetensors") | self.values("out/b.safetensors")
            k = count_for(share, len(joined))
            wanted = pruned(joined, [range(len(joined))], k)
            self.assertTrue([value for name in order for value in after[name]] == wanted, share)
            self.assertEqual([after["l.2.bias"], after["wte"]], [before["l.2.bias"], before["wte"]])
            self.ndops("report", "out", "--weights", f"--min-sparsity={share}")
            if k > 0:
                self.assertIn(f"threshold  {sorted(map(abs, joined))[k - 1]:g}\n", done.stdout)
        self.assertRegex(done.stdout, r"3 tensors of 105,185 elements, into out\n")
        self.assertRegex(done.stdout, r"zeros +1\.\d\d% before, 100% after\n")

    def test_ties_are_carried_from_piece_to_piece(self):
        rows, columns = 5, 2**18 + 3
        data = npy(struct.pack("<f", -2) * (rows * columns), (rows, columns))
        (after,) = self.prune(data, "--sparsity=0.9").values()
        k = count_for(0.9, rows * columns)
        self.assertTrue(after == [0] * k + [-2] * (rows * columns - k))

    def test_each_tensor_row_or_group_has_its_own_share(self):
        tensors = {"conv.weight": noise(8, 12, 3, 3), "fc.weight": noise(12, 100)}
        tensors["experts.weight"] = noise(4, 8, 20)
        expected = {
            "--sparsity=0.3 --scope=tensor": [(864, 1, 260), (1200, 1, 360), (640, 1, 192)],
            "--sparsity=0.3 --scope=row": [(108, 1, 33), (100, 1, 30), (20, 1, 6)],
            "--sparsity=0.3 --scope=row --axis=0": [(8, 108, 3), (12, 100, 4), (4, 160, 2)],
            "--nm=1:4": [(4, 9, 3), (4, 1, 3), (4, 1, 3)],
            "--nm=2:4 --nm-axis=0": [(4, 108, 2), (4, 100, 2), (4, 160, 2)],
            "--nm=2:4 --nm-axis=flat": [(4, 1, 2)] * 3,
        }
        for flags, cuts in expected.items():
            after = self.prune(safetensors(tensors), *flags.split())
            for (name, (_, _, values)), (length, step, k) in zip(
                tensors.items(), cuts, strict=True
            ):
                wanted = pruned(values, lines_of(len(values), length, step), k)
                self.assertEqual(after[name], wanted, (flags, name))
            if flags.startswith("--nm"):
                self.ndops("report", "out", "--require-nm", *flags.split())

    def test_groups_across_rows_that_are_longer_than_a_piece(self):
        columns = 2**19 + 2**17
        rows = [[1 + (column + row) % 4 for column in range(4)] for row in range(4)]
        data = b"".join(struct.pack("<4f", *row) * (columns // 4) for row in rows)
        (after,) = self.prune(npy(data, (4, columns)), "--nm=2:4", "--nm-axis=0").values()
        wanted = [x * (x > 2) for row in rows for x in row * (columns // 4)]
        self.assertTrue(after == wanted)

    def test_an_axis_that_m_does_not_divide_is_left_with_a_notice(self):
        tensors = {"a.weight": noise(4, 6), "b.weight": noise(4, 8)}
        after = self.prune(safetensors(tensors), "--nm=2:4")
        self.assertEqual(after["a.weight"], tensors["a.weight"][2])
        self.assertIn("a.weight in in is left as it is: 4 does not divide", self.done.stderr)
        self.assertIn("1 tensor of 32 elements", self.done.stdout)
        (self.folder / "out").unlink()
        self.assertIn("nothing to prune: no selected tensor has", self.refusal("in", "--nm=2:5"))

    def test_globs_select_whatever_the_role(self):
        names = ("a.weight", "a.bias", "b.weight", "embed.weight")
        data = safetensors({name: ("F32", [2, 2], [1, 2, 3, 4]) for name in names})
        for flags, chosen in {
            "": {"a.weight", "b.weight"},
            "--exclude=b*": {"a.weight"},
            "--include=a.* --weights": {"a.weight"},
            "--include=a.* --include=embed* --exclude=a.weight": {"a.bias", "embed.weight"},
        }.items():
            after = self.prune(data, "--sparsity=1", *flags.split())
            self.assertEqual({name for name in names if not any(after[name])}, chosen)
        self.assertIn("not a weight, which --weights would spare: a.bias", self.done.stderr)
        (self.folder / "out").unlink()
        self.assertIn("'c*' matches no tensor", self.refusal("in", "--sparsity=1", "--include=c*"))

    def test_safetensors_change_only_where_they_are_pruned(self):
        tensors = {
            "odd": ("F6_E2M3", [4], b"abc"),
            "a.weight": ("F32", [1, 2], [3, -1]),
            "nibbles": ("F4", [4], b"\x12\x34"),
            "q.weight": ("I8", [2, 2], b"\1\2\3\4"),
            "q.weight_scale": ("F32", [1], [0.5]),
        }
        data = safetensors(tensors, __metadata__={"card": "x" * 70000})
        self.write("in", data)
        message = self.refusal("in", "--sparsity=0.5")
        self.assertRegex(message, "'q.weight' is quantised .* add --exclude 'q.weight'")
        self.ndops("prune", "in", "-o", "out", "--sparsity=0.5", "--exclude=q.weight")
        wanted = data.replace(struct.pack("<2f", 3, -1), struct.pack("<2f", 3, 0))
        self.assertTrue((self.folder / "out").read_bytes() == wanted != data)

    def test_a_mask_stays_beside_its_weight_and_its_zeros_count(self):
        parts = {"w_orig": ("F32", [1, 4], [9, 2, 1, 3]), "w_mask": ("F32", [1, 4], [0, 1, 1, 1])}
        after = self.prune(safetensors(parts), "--sparsity=0.5")
        self.assertEqual(after, {"w_orig": [0, 2, 0, 3], "w_mask": [0, 1, 1, 1]})

    def test_what_cannot_be_ranked_or_stored_again_is_refused(self):
        cases = {
            "has type complex64": safetensors({"w": ("C64", [1, 1], bytes(8))}),
            "compressed with a bitmask": safetensors(bitmask_parts("w", [1, 2], [1, 2], [1, 1])),
            "the type 'F6_E2M3' is unknown": safetensors({"w": ("F6_E2M3", [2, 2], b"abc")}),
            "'z' is complex128": npz(
                {"w.npy": npy([1], (1, 1)), "z.npy": npy(bytes(16), (1,), "<c16")}
            ),
            "over the limit of 128 MiB": scipy_npz("coo", (2**14, 2**14), [1], row=[0], col=[0]),
            "the file is empty": b"",
        }
        for cause, data in cases.items():
            self.assertIn(cause, self.refusal(self.write("in", data), "--sparsity=0.5"))

    def test_other_orders_and_forms_are_saved_row_major(self):
        turned = npy([1, 1, 1, 1, 5, 1], (2, 3), ">f4", fortran=True)
        for data in (turned, npz({"in.npy": turned}), npz({"in.npy": turned}, deflate=True)):
            self.assertEqual(self.prune(data, "--sparsity=0.5"), {"in": [0, 0, 5, 0, 1, 1]})
        sparse = scipy_npz("csr", (2, 2), [4, 3], indices=[1, 0], indptr=[0, 1, 2])
        self.assertEqual(self.prune(sparse, "--sparsity=0.75"), {"in": [0, 4, 0, 0]})

    def test_tied_weights_count_once_and_keep_both_names(self):
        state = {"a.weight": TorchTensor((2, 2)), "b.weight": TorchTensor((2, 2))}
        state["c.weight"] = TorchTensor((2, 2), offset=4)
        saved = {"state_dict": state, "optimizer": {"m": TorchTensor((2, 2), offset=2)}}
        after = self.prune(torch_archive(saved, [1, 1, 1, 1, 1, 1, 1, 9]), "--sparsity=0.375")
        tied = [0, 0, 0, 1]
        self.assertEqual(after, {"a.weight": tied, "b.weight": tied, "c.weight": [1, 1, 1, 9]})
        self.assertIn("beside the model is left out: optimizer", self.done.stderr)

    def test_pytorch_shards_become_safetensors_shards_with_an_index(self):
        shards = {f"w{n}": f"pytorch_model-0000{n}-of-00002.bin" for n in (1, 2)}
        for name, shard in shards.items():
            self.write(f"in/{shard}", torch_archive({name: TorchTensor((1, 2))}, [1, 2]))
        index = self.write("in/pytorch_model.bin.index.json", shard_index(**shards))
        self.ndops("prune", "in/", "-o", "out/", "--sparsity=0.5")
        written = json.loads((self.folder / "out/model.safetensors.index.json").read_text())
        renamed = {f"w{n}": f"model-0000{n}-of-00002.safetensors" for n in (1, 2)}
        self.assertEqual(written, {"metadata": {"total_size": 16}, "weight_map": renamed})
        metadata, _ = read_safetensors((self.folder / "out" / renamed["w1"]).read_bytes())
        self.assertEqual(metadata, {"format": "pt"})
        self.assertEqual(self.zeros("out"), {"w1": 1, "w2": 1})
        self.ndops("prune", index, "-o", "one.safetensors", "--sparsity=0.5")
        self.assertEqual(self.values("one.safetensors"), {"w1": [0, 2], "w2": [0, 2]})

    def test_a_folder_keeps_its_other_files_but_no_other_save_of_the_model(self):
        model = safetensors({"w": noise(2, 2)})
        kept = {
            "config.json": b"{}",
            "spiece.model": b"\n\0",
            "1_Pooling/empty.txt": b"",
            "filters.npz": npz({"mel.npy": npy([1, 2, 3, 4], (2, 2))}),
            "mean.pt": torch_archive(TorchTensor((2,)), [1, 2]),
            "tokenizer.bin": b"words",
        }
        dropped = {
            "model.fp16.safetensors": model,
            "pytorch_model.bin": torch_archive({"w": TorchTensor((2, 2))}, [1, 2, 3, 4]),
        }
        for name, data in (kept | dropped | {".git/x": b"", "../blob": model}).items():
            self.write(f"in/{name}", data)
        (self.folder / "in/model.safetensors").symlink_to("../blob")
        (self.folder / "blob").chmod(0o600)
        (self.folder / "in/2_Normalize").mkdir()
        done = self.ndops("prune", "in", "-o", "out", "--sparsity=1")
        self.assertEqual(self.listing("out"), {"model.safetensors", *kept})
        self.assertEqual({name: (self.folder / "out" / name).read_bytes() for name in kept}, kept)
        self.assertIn(f"a trainer's state: {', '.join(dropped)}\n", done.stderr)
        self.assertIn("may hold weights: filters.npz, mean.pt, tokenizer.bin\n", done.stderr)
        self.assertEqual((self.folder / "out/model.safetensors").stat().st_mode & 0o777, 0o600)
        self.assertTrue((self.folder / "out/2_Normalize").is_dir())
        self.assertEqual((self.folder / "blob").read_bytes(), model)

    def test_weights_that_are_not_read_are_refused_or_copied(self):
        self.write("in/model.safetensors", safetensors({"w": noise(2, 2)}))
        head = self.write("in/head.pt", torch_archive({"v": TorchTensor((2, 2))}, [1, 2, 3, 4]))
        self.assertIn(f"as it is, add --exclude '{head}'", self.refusal("in", "--sparsity=1"))
        self.ndops("prune", "in", "-o", "out", "--sparsity=1", "--exclude", head)
        self.assertEqual(self.zeros("out/head.pt"), {"v": 0})

    def test_every_snapshot_of_a_cache_gets_the_file_that_they_share(self):
        self.write("in/blobs/9f", safetensors({"w": noise(2, 2)}))
        paths = {f"snapshots/{revision}/model.safetensors" for revision in ("r1", "r2")}
        for path in paths:
            (self.folder / "in" / path).parent.mkdir(parents=True)
            (self.folder / "in" / path).symlink_to("../../blobs/9f")
        self.ndops("prune", "in", "-o", "out", "--sparsity=1")
        self.assertEqual(self.listing("out"), paths)
        self.assertEqual([self.zeros(f"out/{path}") for path in paths], [{"w": 4}] * 2)

    def test_several_checkpoints_each_show_their_share(self):
        for name, values in {"a": [1, 2], "b": [3, 4]}.items():
            self.write(f"in/{name}/model.safetensors", safetensors({"w": ("F32", [1, 2], values)}))
        done = self.ndops("prune", "in", "-o", "out", "--sparsity=0.75")
        self.assertIn("2 checkpoints in the folder share one threshold", done.stderr)
        self.assertRegex(
            done.stdout, r"100% after in in/a/model.safetensors\n.*50.00% after in in/b"
        )

    def test_the_axis_of_gpt_2_gets_a_notice(self):
        data = safetensors({"h.0.attn.c_attn.weight": noise(4, 12)})
        for flags, is_noticed in {"": True, "--axis=0": False}.items():
            self.prune(data, "--nm=2:4", *flags.split())
            self.assertEqual("add --axis 0" in self.done.stderr, is_noticed)

    def test_what_the_folder_or_a_limit_forbids_is_refused(self):
        self.write("a/model-00001-of-00002.safetensors", safetensors({"w": noise(2, 2)}))
        self.assertIn("has 1 of the 2 shards\n", self.refusal("a", "--sparsity=0.5"))
        self.write("b/w.npy", npy([1], (1, 1)))
        self.write("b/w.npz", npz({"v.npy": npy([1], (1, 1))}))
        self.assertIn("b/w.safetensors: two files", self.refusal("b", "--sparsity=0.5"))
        self.write("c", npy(bytes(2**23 + 1), (1, 2**23 + 1), "|u1"))
        self.assertIn("over 2^23 elements", self.refusal("c", "--sparsity=0.5", "--scope=row"))
        self.assertIn("no axis 2", self.refusal("c", "--sparsity=0.5", "--scope=row", "--axis=2"))

    def test_wrong_flags_are_refused(self):
        self.write("in", safetensors({"w": noise(4, 4)}))
        for flags, cause in {
            "": "--sparsity or --nm is required",
            "--sparsity=50": "a share from 0 to 1, not '50'",
            "--sparsity=nan": "a share from 0 to 1",
            "--sparsity=0.5 --nm=2:4": "excludes",
            "--nm=2:4 --scope=row": "--scope requires --sparsity",
            "--sparsity=0.5 --nm-axis=0": "--axis requires --nm or --scope row",
            "--sparsity=0.5 --scope=layer": "global, tensor or row, not 'layer'",
        }.items():
            self.assertIn(cause, self.refusal("in", *flags.split()))

    def test_every_sample_of_a_real_library_is_pruned_or_refused_for_a_reason(self):
        plain = (
            "frozen_|gguf_split|nested|onnx_(constants|plain|pruned)|sparse|state_dict|torchscript"
        )
        plain += "|torch_types|training|views|whole_module|wrapped"
        for sample in sorted(path for path in SAMPLES.iterdir() if path.is_dir()):
            out = self.folder / sample.name
            words = ["prune", sample, "-o", out, "--sparsity=0.8"]
            if not re.match(plain, sample.name):
                message = self.ndops(*words, status=2).stderr
                self.assertRegex(message, "is quantised|cannot be (ranked|copied)")
                self.assertFalse(out.exists())
                continue
            self.ndops(*words)
            before, after = self.tensors(sample), self.tensors(out, "--min-sparsity=0")
            chosen = [name for name, tensor in before.items() if tensor["role"] == "weight"]
            zeros, elements = (sum(after[n][f] for n in chosen) for f in ("zeros", "elements"))
            already = sum(before[name]["zeros"] for name in chosen)
            self.assertEqual(zeros, max(already, count_for(0.8, elements)), sample)
            for name, tensor in before.items():
                fields = ["shape", "dtype"] + ["zeros"] * (name not in chosen)
                self.assertEqual([after[name][f] for f in fields], [tensor[f] for f in fields])
