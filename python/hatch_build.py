"""The build hook: it compiles `submit` into a wheel, and puts the Go sources into a source distribution."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GO_SOURCES = ("go.mod", "go.sum", "LICENSE", "chunk", "client", "cmd", "gpu", "internal", "ops", "scheduler", "store")


class SubmitHook(BuildHookInterface):  # type: ignore[type-arg]
    """Hatchling finds this class by itself."""

    scratch: Path | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        project = Path(self.root)
        module = project / "go" if (project / "go" / "go.mod").exists() else project.parent
        if self.target_name == "sdist":
            build_data["force_include"].update({str(module / name): f"go/{name}" for name in GO_SOURCES})
            return
        if version == "editable":
            compile_submit(module, project / "src" / "outcore" / "bin" / "submit")
            return
        self.scratch = Path(tempfile.mkdtemp())
        compile_submit(module, self.scratch / "submit")
        build_data["force_include"][str(self.scratch / "submit")] = "outcore/bin/submit"
        build_data["extra_metadata"][str(module / "LICENSE")] = "LICENSE"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch)


def compile_submit(module: Path, binary: Path) -> None:
    if not shutil.which("go"):
        raise RuntimeError("building outcore needs Go 1.26 on the PATH (https://go.dev/dl/); a built wheel does not")
    subprocess.run(["go", "build", "-ldflags=-s -w", "-o", os.fspath(binary), "./cmd/submit"], cwd=module, check=True)
