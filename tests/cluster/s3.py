"""A real S3-compatible server on loopback: SeaweedFS, as install-s3.sh installs it."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import fs

from tests.cluster.standalone import HOST, SPARK_HOME, environment

INSTALLED = Path(__file__).parents[2] / ".venv" / "s3"
BUCKET = "profiles"


@dataclass(frozen=True)
class Store:
    endpoint: str
    secret: str
    keystore: str
    """Spark gets the keys only from this JCEKS file, which nothing but Hadoop can read."""
    system: fs.S3FileSystem
    root: str = f"s3a://{BUCKET}"

    @property
    def environment(self):
        return {"AWS_EC2_METADATA_DISABLED": "true"}

    @property
    def spark_settings(self):
        s3a = {
            "endpoint": self.endpoint,
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "security.credential.provider.path": self.keystore,
        }
        return {
            **{f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()},
            "spark.jars": ",".join(map(str, (INSTALLED / "jars").iterdir())),  # As --packages gives them.
            **{f"spark.executorEnv.{name}": value for name, value in self.environment.items()},
        }

    def upload(self, path, name):
        fs.copy_files(str(path), f"{BUCKET}/{name}", destination_filesystem=self.system)

    def download(self, name, path):
        path.mkdir()
        fs.copy_files(f"{BUCKET}/{name}".rstrip("/"), str(path), source_filesystem=self.system)


@contextmanager
def object_store(folder):
    assert (INSTALLED / "ready").exists(), "Run: tests/cluster/install-s3.sh"
    folder.mkdir()
    secret = secrets.token_hex(16)
    identity = {
        "name": "tester",
        "credentials": [{"accessKey": "tester", "secretKey": secret}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as stack:
        ports = {
            name: stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for name in names
        }
    command = [
        INSTALLED / "seaweedfs/bin/weed",
        "server",
        f"-dir={folder}",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
    ]
    command += [
        "-s3",
        f"-s3.config={folder}/s3.json",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
    ]
    command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
    endpoint = f"http://{HOST}:{ports['s3.port']}"
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            keys = {"access_key": "tester", "secret_key": secret, "region": "us-east-1"}
            system = fs.S3FileSystem(**keys, endpoint_override=endpoint, allow_bucket_creation=True)
            _make_bucket(system, server, folder / "log")
            yield Store(endpoint, secret, _keystore(folder, secret), system)
        finally:
            server.kill()


def _keystore(folder, secret):
    provider = f"jceks://file{folder}/keys.jceks"
    shell = [SPARK_HOME / "bin/spark-class", "org.apache.hadoop.security.alias.CredentialShell", "create"]
    for name, value in {"access": "tester", "secret": secret}.items():
        command = [*shell, f"fs.s3a.{name}.key", "-value", value, "-provider", provider]
        subprocess.run(command, env=environment(), check=True, capture_output=True)
    return provider


def _make_bucket(system, server, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return system.create_dir(BUCKET)
        except OSError:
            time.sleep(1)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")
