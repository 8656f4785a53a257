"""Runs the submit command in a folder of its own. OUTCORE_TEST_SUBMIT names the binary."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def path(self, name):
        return str(self.folder / name)

    def submit(self, *args, status=0):
        command = [os.environ["OUTCORE_TEST_SUBMIT"], *args, "--store", "store", "--memory", "128MiB"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, f"{args[:2]}: {done.stderr}")
        return done.stderr if status else done.stdout

    def assert_same(self, got, want, label, rtol=0):
        want = np.asarray(want)
        self.assertEqual((got.dtype.name, got.shape), (want.dtype.name, want.shape), label)
        if rtol and want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=rtol, atol=rtol, err_msg=label)
        else:
            np.testing.assert_array_equal(got, want, err_msg=label)

    def assert_reads(self, source, want, program="x"):
        self.submit("run", program, f"x={source}", "-o", "out.npy")
        self.assert_same(np.load(self.path("out.npy")), want, source)

    def assert_refuses(self, source, word, status=2):
        self.assertIn(word, self.submit("run", "x", f"x={source}", "-o", "refused.npy", status=status))
        self.assertFalse(os.path.exists(self.path("refused.npy")))
