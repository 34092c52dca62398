import os
import sys

import pytest

# The client for S3 would otherwise ask whether it runs on a machine of AWS.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executor processes with one core each."""
    from pyspark import cloudpickle

    import nd4rs.spark

    # The executors cannot import the tests.
    for name in ("support", "test_spark"):
        cloudpickle.register_pickle_by_value(sys.modules[name])
    config = {
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.showConsoleProgress": "false",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
        "spark.sql.warehouse.dir": tmp_path_factory.mktemp("warehouse"),
    }
    session = nd4rs.spark.session("local-cluster[2,1,1024]", config)
    yield session
    session.stop()


@pytest.fixture
def s3():
    """The URI of a folder on a mock of S3, which listens on loopback."""
    from moto.server import ThreadedMotoServer
    from pyarrow import fs

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    host = "{}:{}".format(*server.get_host_and_port())
    # With a key and a region, the client has nothing to look up elsewhere.
    uri = f"s3://key:secret@bucket/digits?scheme=http&endpoint_override={host}&region=us-east-1"
    fs.FileSystem.from_uri(f"{uri}&allow_bucket_creation=true")[0].create_dir("bucket")
    yield uri
    server.stop()
