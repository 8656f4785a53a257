"""Jobs, files, temporary tensors, and the life of the service."""

import json
import os
import signal
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Start, ask, eventually, temporary_tensors
from numpy.testing import assert_array_equal

import outcore as oc
from outcore import _child, _session

ENDLESS = "oc.sin(oc.arange(10**13)).sum()"


def job_ids() -> set[str]:
    return {job["job"] for job in ask("/jobs")["jobs"]}


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_several_results_come_from_one_job(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    x, want = oc.arange(2 * 10**6)[::-1], np.arange(2 * 10**6)[::-1]
    before = job_ids()
    ordered, total = oc.compute(oc.sort(x), x.sum())
    assert len(job_ids() - before) == 1
    monkeypatch.chdir(tmp_path)
    oc.save({"a b.npy": x, Path("g.zarr/half"): x[::2], "@kept": want[:5]})
    assert len(job_ids() - before) == 2
    assert_array_equal(ordered, want[::-1])
    assert total == want.sum()
    assert_array_equal(np.load("a b.npy"), want)
    assert_array_equal(oc.open("g.zarr:half"), want[::2])
    assert_array_equal(oc.open("@kept"), want[:5])


def test_save_takes_chunks(tmp_path: Path) -> None:
    oc.save(tmp_path / "x.zarr", oc.ones((50, 40)), chunks={0: 20, 1: -1})
    assert oc.open(tmp_path / "x.zarr").chunks == ((20, 20, 10), (40,))


def test_failures_say_why(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="none.npy"):
        oc.open(tmp_path / "none.npy")
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(ValueError, match="cut.npy"):
        oc.open(tmp_path / "cut.npy")
    with pytest.raises(oc.JobError, match="out of bounds"):
        oc.save(tmp_path / "y.npy", oc.arange(5)[oc.arange(9)])
    assert not (tmp_path / "y.npy").exists()
    with pytest.raises(TypeError, match="memroy"):
        oc.configure(memroy=1)  # type: ignore[call-arg]


def test_temporary_tensors_live_as_long_as_what_is_computed_from_them() -> None:
    before = temporary_tensors()
    uploaded, kept = oc.asarray(np.ones(10**5)), (oc.arange(10**5) * 2).persist()
    ours = temporary_tensors() - before
    result = uploaded + kept
    del uploaded, kept
    _session.current().release()
    assert len(ours) == 2 and ours <= temporary_tensors()
    assert float(result[-1]) == 199_999
    del result
    eventually(lambda: not ours & temporary_tensors())


def test_explain_and_progress() -> None:
    x = oc.sort(oc.random.uniform(size=10**11, dtype="f4"))
    explanation = oc.explain(x)
    assert "sort" in explanation and explanation.details["scratch_bytes"] >= x.nbytes
    reports: list[dict[str, Any]] = []

    def stop_at_first(report: dict[str, Any]) -> None:
        reports.append(report)
        raise KeyboardInterrupt

    before = job_ids()
    oc.configure(progress=stop_at_first)
    try:
        with pytest.raises(KeyboardInterrupt):
            eval(ENDLESS).compute()
    finally:
        oc.configure(progress=None)
    assert 0 <= reports[0]["fraction"] < 1
    assert [ask(f"/jobs/{job}")["state"] for job in job_ids() - before] == ["cancelled"]


def test_ctrl_c_cancels_the_job_and_leaves_the_service(start: Start, tmp_path: Path) -> None:
    script = start(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts its background commands deaf to it
        oc.configure(progress=lambda report: print("running"))
        try:
            oc.save("never.npy", {ENDLESS})
        except KeyboardInterrupt:
            print(int(oc.arange(5).sum()), [job["state"] for job in oc._session.current().client.ask("GET", "/jobs")["jobs"]])
    """)
    assert script.stdout and script.stdout.readline() == "running\n"
    script.send_signal(signal.SIGINT)
    assert script.communicate()[0].splitlines()[-1] == "10 ['cancelled']"
    assert os.listdir(tmp_path) == ["store"]


def test_the_service_and_the_forks_end_with_a_killed_parent(start: Start, tmp_path: Path) -> None:
    script = start("""
        import os, time
        kept = oc.arange(10**5).persist()
        def wait(block):
            print(oc._session.current().child.pid, os.getpid())
            time.sleep(100)
        oc.map_blocks(wait, kept).compute()
    """)
    assert script.stdout
    pids = [int(pid) for pid in script.stdout.readline().split()]
    assert len(pids) == 2 and all(map(is_running, pids))
    script.kill()
    eventually(lambda: not any(map(is_running, pids)))
    assert not [path for path in (tmp_path / "store" / "tensors").rglob("*") if path.suffix == ".vlog"]


def test_the_service_answers_nobody_else() -> None:
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(_session.current().client.url + "/api/v1/tensors")


def test_a_lost_service_is_replaced(start: Start) -> None:
    script = start("""
        import os, time
        x = oc.arange(5)
        session = oc._session.current()
        os.kill(session.child.pid, 9)
        while session.is_open:
            time.sleep(0.02)
        try:
            x + 1
        except oc.ServiceError:
            print(int(oc.arange(5).sum()))
        oc.configure(memory="1MiB")
        try:
            oc.arange(5)
        except oc.ServiceError as error:
            print(error)
    """)
    first, second = script.communicate()[0].splitlines()
    assert first == "10" and "too small" in second


def test_a_server_in_the_place_of_the_child(start: Start, tmp_path: Path) -> None:
    shared = tmp_path / "shared"
    shared.mkdir()
    command = [_child.binary(), "serve", "--listen=127.0.0.1:0", "--json", "--memory=128MiB", f"--store={tmp_path / 'served'}"]
    with subprocess.Popen(
        command, cwd=shared, env=os.environ | {"OUTCORE_TOKEN": "a-token-for-this-test"}, stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout
            url = json.loads(b"".join(iter(server.stdout.readline, b"}\n")) + b"}")["url"]
            script = start(f"""
                import numpy as np
                def failure(do):
                    try:
                        do()
                    except Exception as error:
                        return type(error).__name__
                earlier = oc.arange(3)
                oc.configure(server={url!r}, token="wrong")
                print(failure(lambda: oc.arange(3)))
                oc.configure(token="a-token-for-this-test")
                oc.save("shared/y.npy", oc.map_blocks(np.sqrt, np.arange(10**5) ** 2, dtype="i8"))
                print(np.load("shared/y.npy")[-1], failure(lambda: oc.open("outside.npy")), failure(lambda: earlier + oc.arange(3)))
            """)
            assert script.communicate()[0].split() == ["PermissionError", "99999", "PermissionError", "ValueError"]
        finally:
            server.terminate()
