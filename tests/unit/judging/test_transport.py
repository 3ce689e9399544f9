from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.limits.transport import Traffic
from support.builders import RDMA, document, nodes, plan

WORKLOAD = plan(document(), nodes(2, devices={RDMA: "63"})).checks[0].workload
EFA = {"FI_PROVIDER": "efa"}


@pytest.mark.parametrize(
    ("fabric", "transports", "env", "fault", "doubt"),
    [
        ("efa", ["AWS Libfabric"], EFA, None, None),
        ("efa", ["Libfabric"], EFA, None, None),
        ("tcpxo", ["FasTrak"], {}, None, None),
        ("roce", ["gIB"], {}, None, None),
        ("ib", ["IBext_v8", "NCCL RDMA Plugin v10"], {}, None, None),
        ("rdma", ["FasTrak"], {}, None, None),
        (None, ["Novel"], {}, None, None),
        ("efa", ["Libfabric", "Socket"], EFA, "instead of using efa", None),
        (None, ["Socket"], EFA | {"NCCL_IB_DISABLE": "1"}, "instead of using the RDMA NICs", None),
        (None, ["Socket"], {"NCCL_IB_DISABLE": "1"}, None, None),
        ("efa", ["IB"], EFA, "should be efa, but NCCL used IB", None),
        ("roce", ["Libfabric"], EFA, "NCCL used Libfabric", None),
        ("efa", ["Libfabric"], {"FI_PROVIDER": "tcp"}, None, "can also run over TCP"),
        ("rdma", ["FastSocket"], {}, None, "FastSocket is not known"),
        ("tcpxo", [], {}, None, "Leave NCCL_DEBUG"),
    ],
)
def test_a_network_proves_a_fabric_contradicts_it_or_neither(fabric, transports, env, fault, doubt):
    traffic = Traffic(replace(WORKLOAD, env=env), fabric, transports)
    if fault:
        assert fault in traffic.fault()
    elif doubt:
        assert (traffic.fault(), doubt in traffic.doubt()) == (None, True)
    else:
        assert (traffic.fault(), traffic.doubt()) == (None, None)
