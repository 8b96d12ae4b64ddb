"""A real Ray cluster of two nodes on this host, which talks only over loopback."""

import os
import secrets
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what makes Ray take 127.0.0.1 for a node's address on any system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


@contextmanager
def two_nodes():
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, SETTINGS, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex()),
    ):
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # The dashboard's process queries cloud metadata services, even with statistics off.
        with patch.object(Node, "start_api_server"):
            cluster = Cluster(shutdown_at_exit=False)
            try:
                for _ in range(2):
                    cluster.add_node(node_ip_address="127.0.0.1", no_monitor=True)
                yield cluster
            finally:
                cluster.shutdown()
