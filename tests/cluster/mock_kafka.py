"""librdkafka's mock cluster: a broker on loopback that speaks Kafka's protocol, and fails when told to."""

import ctypes
from importlib.metadata import files

_LIBRARY = next(path for path in files("confluent-kafka") if path.name.startswith("librdkafka"))
_rd = ctypes.CDLL(str(_LIBRARY.locate()))
for _name in ("conf_new", "new", "mock_cluster_new"):
    getattr(_rd, f"rd_kafka_{_name}").restype = ctypes.c_void_p
_rd.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p

PRODUCE, FETCH, OFFSET_COMMIT = 0, 1, 8
DISCONNECT, SERVER_ERROR, NOT_LEADER, TIMED_OUT, NOT_COORDINATOR, NOT_ENOUGH_REPLICAS = -195, -1, 6, 7, 16, 19


class MockKafka:
    """It keeps about 5 MB a partition, and cannot create topics on request."""

    def __init__(self):
        options = ctypes.c_void_p(_rd.rd_kafka_conf_new())
        _rd.rd_kafka_conf_set(options, b"log_level", b"0", None, 0)
        self._client = ctypes.c_void_p(_rd.rd_kafka_new(0, options, None, 0))
        self._cluster = ctypes.c_void_p(_rd.rd_kafka_mock_cluster_new(self._client, 1))
        _rd.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, 100)
        self.servers = _rd.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        _rd.rd_kafka_mock_cluster_destroy(self._cluster)
        _rd.rd_kafka_destroy(self._client)

    def create_topics(self, names, partitions):
        for name in names:
            assert _rd.rd_kafka_mock_topic_create(self._cluster, name.encode(), partitions, 1) == 0

    def fail(self, request, *errors):
        """The next requests of this kind get these errors, one each."""
        codes = (ctypes.c_int * len(errors))(*errors)
        _rd.rd_kafka_mock_push_request_errors_array(self._cluster, request, ctypes.c_size_t(len(errors)), codes)

    def advertise(self, port):
        """Sends clients to a gateway."""
        _rd.rd_kafka_mock_broker_set_host_port(self._cluster, 1, b"127.0.0.1", port)

    def stop(self):
        assert _rd.rd_kafka_mock_broker_set_down(self._cluster, 1) == 0

    def start(self):
        assert _rd.rd_kafka_mock_broker_set_up(self._cluster, 1) == 0
