import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from taktsight_api.client import Client
from tests.service.harness import Running

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


@pytest.fixture
def running(tmp_path):
    with Running(tmp_path, now=time.time()) as server:
        yield server


def examples(language, running):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    return "\n".join(blocks).replace("127.0.0.1:50051", running.address)


def test_the_python_examples_run(running, capsys):
    exec(examples("python", running), {})
    assert "Job J-104 has arrived; 2 operations planned" in capsys.readouterr().out


def test_the_grpcurl_examples_run(running, program):
    program("grpcurl")
    done = subprocess.run(["bash", "-ec", examples("sh", running)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for shown in ("taktsight_api.v1.PlanService", "forecast_time", '"job": "J-105"', '"SERVING"'):
        assert shown in done.stdout


def test_a_client_of_ones_own_can_be_generated_and_called(running, tmp_path):
    script = examples("bash", running).replace("python ", f"{sys.executable} ")
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)
    # Or the installed package would be found in its place.
    (tmp_path / "generated/taktsight_api/__init__.py").touch()
    call = f"""
import grpc
from taktsight_api.v1 import plan_service_pb2 as api, plan_service_pb2_grpc as stubs
plans = stubs.PlanServiceStub(grpc.insecure_channel("{running.address}"))
print(api.__file__, plans.GetPlan(api.GetPlanRequest()).total_size)
"""
    said = subprocess.check_output([sys.executable, "-c", call], cwd=tmp_path / "generated")
    assert said.endswith(b"generated/taktsight_api/v1/plan_service_pb2.py 0\n")


def test_every_method_is_named():
    with Client() as client:
        stubs = [
            client.site,
            client.jobs,
            client.plans,
            client.alarms,
            client.events,
            client.cameras,
        ]
    assert [name for stub in stubs for name in vars(stub) if f"`{name}`" not in PAGE] == []
