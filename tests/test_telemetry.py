import os
import subprocess
import sys


def test_running_a_model_leaves_no_telemetry_store(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "CI": ""}
    code = "from endostudio.vision.quality import QualityModel; QualityModel()"
    subprocess.run([sys.executable, "-c", code], env=inherited | home, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
