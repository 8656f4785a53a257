"""Runs the submit command in a folder of its own. OUTCORE_TEST_SUBMIT names the binary."""

import itertools
import os
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np

NAMES = {name: getattr(np, name) for name in np.__all__}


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


def each(text):
    """Splits text at its line ends and bars."""
    return [item.strip() for line in text.strip().splitlines() for item in line.split(" | ")]


class Programs(Case):
    """Compares programs on some inputs with what NumPy gives for the same text."""

    inputs = {}

    def compare(self, programs):
        """Runs programs as one job. Each assigns its result to r."""
        for name, x in self.inputs.items():
            np.save(self.path(name + ".npy"), x)
        for batch in itertools.batched(programs, 100):
            text = "\n".join(f"{program}; r{n} = r" for n, program in enumerate(batch))
            outputs = [f"--output=r{n}=r{n}.npy" for n in range(len(batch))]
            self.submit("run", text, *(f"{name}={name}.npy" for name in self.inputs), *outputs)
            for n, program in enumerate(batch):
                names = NAMES | {name: x.copy() for name, x in self.inputs.items()}
                with self.subTest(program), warnings.catch_warnings(action="ignore"):
                    exec(program, names)
                    want = np.asarray(names["r"])
                    rtol = {"e": 4e-3, "f": 1e-5, "F": 1e-5}.get(want.dtype.char, 1e-12)
                    self.assert_same(np.load(self.path(f"r{n}.npy")), want, program, rtol)
