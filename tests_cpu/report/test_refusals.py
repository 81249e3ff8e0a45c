"""Each refusal names the file and the cause, within 1 GB and 5 seconds of processor time."""

import os
import resource
import struct
import warnings

from command import SANITIZED, CommandTest
from files import npy, npz, raw_npy, raw_safetensors, scipy_npz, shard_index, vectors

CAPS = {"ASAN_OPTIONS": "hard_rss_limit_mb=1000:max_allocation_size_mb=1000"}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    if not SANITIZED:  # AddressSanitizer reserves terabytes, and is capped by its own options
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def entry(shape=(1,), offsets=(0, 4), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def patched_directory(data, field, value):
    """Changes 4 bytes of the first entry in a zip's directory."""
    at = data.index(b"PK\1\2") + field
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


def flipped(data, marker):
    at = data.index(marker)
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    REPEATED_MEMBER = npz([("a.npy", npy([1]))] * 2)

ONE = b'{"dtype": "U8", "shape": [0], "data_offsets": [0, 0]}'
NESTED = "{'descr': %s, 'fortran_order': False, 'shape': ()}" % ("[" * 500_000)
STORED = npz({"a.npy": npy(b"payload" * 50_000, descr="|u1")})
DEFLATED = npz({"a.npy": npy([1] * 99)}, deflate=True)

REFUSALS = [
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
    (b"\n<!DOCTYPE html><title>404</title>", "HTML page"),
    (b"", "empty"),
    (b"Entry not found", "not an npy, npz or safetensors"),
    (b'{"error": "gated"}', "JSON text"),
    (b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.", "pickled PyTorch.*save_file"),
    (npz({"model/data.pkl": b"\x80\x02."}), "pickled PyTorch"),
    (npz({"notes.txt": b"words"}), "no npy member"),
    (npz({}), "no npy member"),
    (b"GGUF\3\0\0\0" + bytes(16), "GGUF.*convert"),
    (b"\x89HDF\r\n\x1a\n" + bytes(16), "HDF5.*convert"),
    (b"\x08\x09\x12\x07pytorch", "ONNX.*convert"),
    # Cut short.
    (npy([1] * 8)[:-5], "160 bytes are expected, but 155 are there"),
    (npy([1])[:40], "128 bytes are expected, but 40 are there"),
    (npy([1])[:7], "10 bytes are expected, but 7 are there"),
    (npy([], (2**40,)), "4398046511232 bytes are expected"),
    (vectors(a=[1, 2])[:-1], "77 bytes are expected, but 76 are there"),
    (vectors(a=[1, 2])[:20], "69 bytes are expected, but 20 are there"),
    (vectors(a=[1, 2])[:5], "cut short"),
    (STORED[:1000], "cut short.*1000 bytes"),
    (npz({"a.npy": npy([1, 2])[:-1]}), "member 'a.npy'.*136 bytes are expected, but 135"),
    # Headers that lie.
    (npy([], (2**40, 2**40)), "overflows"),
    (npy([], (0, 2**40, 2**40)), "overflows"),
    (npy([], (2**70,)), "overflows"),
    (npy([], (-1,)), "negative"),
    (raw_npy("{'descr': '<f4', 'shape': ()}"), "needs 'descr', 'fortran_order' and 'shape'"),
    (raw_npy("{'shape': (), 'shape': ()}"), "'shape' twice"),
    (raw_npy("{'descr': __import__('os')}"), "npy header"),
    (raw_npy("{}", version=4), "version 4"),
    (raw_safetensors({"a": entry((2**40, 2**40))}), "overflows"),
    (raw_safetensors({"a": entry((2**64,))}), "overflows"),
    (raw_safetensors({"a": entry((-1,))}), "negative"),
    (raw_safetensors({"a": entry((2,))}, bytes(4)), "takes 8 bytes, but its offsets span 4"),
    (raw_safetensors({"a": entry(offsets=(4, 0))}, bytes(4)), "end before they begin"),
    (raw_safetensors({"a": entry(), "b": entry(offsets=(2, 6))}, bytes(6)), "'a' and 'b' overlap"),
    (raw_safetensors({"a": entry(offsets=(2**63 - 5, 2**63 - 1))}), "bytes are expected"),
    (raw_safetensors({"a": 3}), "needs a dtype"),
    (raw_safetensors({"a": entry(shape=3)}), "must be a list"),
    (raw_safetensors(b'{"a": %s, "\\u0061": %s}' % (ONE, ONE)), "'a' is used twice"),
    (raw_safetensors(b'{"\xff": %s}' % ONE), "not valid UTF-8 JSON"),
    (REPEATED_MEMBER, "'a' is used twice"),
    (flipped(STORED, b"payload"), "checksum"),
    (flipped(STORED, b"\x93NUMPY"), "checksum"),
    (patched_directory(DEFLATED, 16, 1), "checksum"),
    (patched_directory(DEFLATED, 24, 2**31), "claims 2147483648 bytes"),
    (patched_directory(DEFLATED, 20, 2**31), "passes the end"),
    (patched_directory(DEFLATED, 42, 1), "not where the zip directory says"),
    (patched_directory(STORED, 8, 1), "encrypted"),
    (patched_directory(STORED, 10, 14), "neither stored nor deflated"),
    (STORED[:-10] + bytes(4) + STORED[-6:], "directory is damaged"),
    (scipy_npz("coo", [2, 2], [1], row=[2], col=[0]), "index is out of range"),
    (scipy_npz("csr", [2**50, 2], [1], indptr=[0, 1], indices=[0]), "indptr must be"),
    (scipy_npz("csr", [2, 2], [1], indptr=[0, 2, 1], indices=[0]), "indptr is out of"),
    (scipy_npz("bsr", [2, 2], [], (1, 0, 2), indptr=[0], indices=[0]), "do not tile"),
    (shard_index(a="../outside.safetensors"), "leaves the folder"),
    (shard_index(a="sub/../../outside.safetensors"), "leaves the folder"),
    (shard_index(a="/outside.safetensors"), "leaves the folder"),
    (shard_index(a="absent.safetensors"), "'absent.safetensors' is missing"),
    # Past a limit.
    (struct.pack("<Q", 100_000_001) + b"{}", "limit of 100 MB"),
    (struct.pack("<Q", 2**64 - 1) + b'{"a":', "limit of 100 MB"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "limit of 1 MB"),
    (npy([1], (1,) * 65), "rank.*limit of 64"),
    (raw_safetensors({"a": entry((1,) * 1_000_000)}), "rank.*limit of 64"),
    (raw_npy(NESTED, version=2), "nesting over the limit of 64"),
    (raw_safetensors(b'{"__metadata__":' + b"[" * 10**6), "nesting over the limit of 64"),
]


class Refusals(CommandTest):
    def refusal(self, *paths):
        return self.ndops("report", *paths, status=2, env=CAPS, preexec_fn=cap)

    def test_each_bad_file_is_refused_with_its_cause(self):
        for data, cause in REFUSALS:
            with self.subTest(cause):
                done = self.refusal(self.write("model.safetensors", data))
                self.assertRegex(done.stderr, rf"\Andops: model\.safetensors: .*{cause}.*\n\Z")
                self.assertEqual(done.stdout, "")

    def test_a_checksum_also_covers_what_follows_the_elements(self):
        self.write("a.npz", flipped(npz({"a.npy": npy([1]) + b"after" * 50_000}), b"after"))
        self.assertIn("checksum", self.refusal("a.npz").stderr)

    def test_a_flipped_bit_anywhere_in_a_stored_member_fails_its_checksum(self):
        data = npz({"a.npy": npy(b"\1" * 9_000_000, (3000, 3000), "|u1")})
        self.assertEqual(self.only(data)["zeros"], 0)
        for at in (200, 4_500_000, 9_000_100):
            self.write("a.npz", data[:at] + b"\0" + data[at + 1 :])
            self.assertIn("checksum", self.refusal("a.npz").stderr)
            self.assertIn("checksum", self.ndops("run", "count_zero", "a.npz", status=2).stderr)

    def test_the_limits_themselves_are_read(self):
        self.assertEqual(self.only(npy([0], (1,) * 64))["zeros"], 1)
        nested = b'{"a": %s, "__metadata__": %s}' % (ONE, b"[" * 63 + b"]" * 63)
        self.assertEqual(self.only(raw_safetensors(nested))["name"], "a")

    def test_what_is_not_a_file_is_refused(self):
        os.mkfifo(self.folder / "pipe")
        self.assertIn("pipe: not a regular file", self.refusal("pipe").stderr)
        self.assertIn("absent: No such file", self.refusal("absent").stderr)

    def test_a_folder_with_nothing_to_read_says_what_it_has(self):
        self.write("m/pytorch_model.bin", b"\x80\x02\x8a\n")
        errors = self.refusal("m").stderr
        self.assertIn("m: the folder has no npy, npz or safetensors file", errors)
        self.assertIn("m/pytorch_model.bin: a pickled", errors)

    def test_readable_files_are_still_reported_and_an_error_outranks_a_gate(self):
        self.write("m/one.safetensors", vectors(a=[1]))
        self.write("m/m.safetensors.index.json", shard_index(a="one.safetensors", b="two"))
        self.write("m/pointer.npy", REFUSALS[0][0])
        self.write(
            "m/sum.npz", flipped(npz({"b.npy": npy([0]), "a.npy": npy(b"payload!", (2,))}), b"pay")
        )
        report = self.report("m", "--min-sparsity", "1", status=2)
        self.assertEqual([tensor["name"] for tensor in report["tensors"]], ["a"])
        self.assertEqual(
            [error["file"] for error in report["errors"]],
            ["m/m.safetensors.index.json", "m/pointer.npy", "m/sum.npz"],
        )
