"""The C client, as packaged in Debian's libzookeeper-mt-dev."""

import subprocess
from pathlib import Path


def test_c_client(ensemble, tmp_path):
    source = Path(__file__).parent / "c/client.c"
    program = tmp_path / "client"
    flags = ["-Wall", "-Wextra", "-Werror", "-DTHREADED", "-pthread"]
    subprocess.run(["gcc", *flags, source, "-o", program, "-lzookeeper_mt"], check=True)
    addresses = [member.address for member in ensemble.followers()]
    subprocess.run([program, *addresses], check=True, timeout=90)
