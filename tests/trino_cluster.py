"""A Trino coordinator and two workers on loopback, from the overlay's commands and settings."""

import shutil
import sys
from contextlib import contextmanager

import boto3
import trino

from daybook import scaffold
from tests.compose import TRINO, Compose
from tests.harness import REPOSITORY, require
from tests.servers import eventually, running

OVERLAY = "cluster/docker-compose.yaml"
WORKERS = ("trino-1", "trino-2")
S3_LOGIN = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
# Three JVMs share the machine, and nothing is to be asked of a cloud.
_JAVA = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dcom.amazonaws.sdk.disableEc2Metadata=true"


class Cluster(Compose):
    def url(self, schema):
        return f"http://daybook@127.0.0.1:{self.ports['trino']}/iceberg/{schema}"

    def query(self, statement, schema=None):
        with trino.dbapi.connect(
            "127.0.0.1", self.ports["trino"], "reader", catalog="iceberg", schema=schema
        ) as db:
            return list(map(tuple, db.cursor().execute(statement).fetchall()))

    def start_node(self, name):
        settings = {
            "http-server.http.port": self.ports[name],
            "node.id": name,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "plugin.dir": self.root / "plugins",
            # By default a dead worker is waited for for minutes.
            "query.remote-task.max-error-duration": "10s",
            "exchange.max-error-duration": "10s",
        }
        options = (f"-D{key}={value}" for key, value in settings.items())
        self.start(name, *options, wait=False, JAVA_TOOL_OPTIONS=_JAVA)

    def wait_for_nodes(self, *workers):
        for name in ("trino", *workers):
            eventually(lambda name=name: self.is_healthy(name), 300, name)
        active = "select node_id from system.runtime.nodes where state = 'active' order by 1"
        eventually(lambda: self.query(active) == [(name,) for name in ("trino", *workers)])

    def bucket(self, name):
        store = boto3.resource(
            "s3",
            "us-east-1",
            endpoint_url=self.s3,
            aws_access_key_id="test",
            aws_secret_access_key="test",
        )
        return store.create_bucket(Bucket=name)

    @property
    def s3(self):
        return f"http://127.0.0.1:{self.ports['s3']}"


@contextmanager
def trino_cluster(folder):
    require(TRINO.exists(), "Trino is not installed: `make test-cluster` does that")
    root = scaffold.create(folder, "").root
    shutil.copytree(REPOSITORY / "cluster", root / "cluster")
    (root / "plugins").mkdir()
    for name in ("hive", "iceberg"):  # all fifty would take a minute to load
        (root / "plugins" / name).symlink_to(TRINO / "plugin" / name)

    with Cluster(root, OVERLAY) as cluster:
        for path in root.glob("cluster/trino/**/*.properties"):
            path.write_text(cluster.local(path.read_text(), "trino"))
        with (root / "cluster/trino/catalog/hive.properties").open("a") as hive:
            hive.write(f"hive.s3.endpoint={cluster.s3}\nhive.s3.path-style-access=true\n")
            hive.write("hive.s3.aws-access-key=test\nhive.s3.aws-secret-key=test\n")
        store = [
            sys.executable,
            "-m",
            "moto.server",
            "-H",
            "127.0.0.1",
            "-p",
            str(cluster.ports["s3"]),
        ]
        cluster.enter_context(running(store, root / "s3.log"))
        for name in ("trino", *WORKERS):
            cluster.start_node(name)
        cluster.wait_for_nodes(*WORKERS)
        yield cluster
