"""What kafka-sink does before it reaches a broker. tests/pipe/peers/test_kafka.py has the rest."""

from gateway import Gateway, create_pipe
from observer import eventually
from ports import dead_address

SECRETS = ("kafka.sasl.password", "kafka.ssl.key.password", "kafka.sasl.oauthbearer.config")


def test_settings_are_checked_and_secrets_hidden(tmp_path):
    with Gateway(tmp_path) as gateway, dead_address() as dead:
        sink = {"sink": "kafka-sink", "sink.bootstrap-servers": dead, "sink.topic": "rows"}
        for change, says in [
            ({"sink.topic": ""}, "needs 'sink.bootstrap-servers'"),
            ({"sink.topic": "a b"}, "'a b' does not fit"),
            ({"kafka.linger": "5"}, "'kafka.linger': No such configuration property"),
            ({"sink.kafka.acks": "1"}, "'kafka.acks' cannot be changed"),
            ({"kafka.topic.message.timeout.ms": "1"}, "cannot be changed"),
            ({"kafka.partitioner": "random"}, "would lose their order"),
            ({"kafka.retries": "0"}, "retries"),
            ({"kafka.max.in.flight": "6"}, "max.in.flight"),
            ({"kafka.plugin.library.paths": tmp_path / "none"}, "only with -e"),
            ({"kafka.sasl.kerberos.kinit.cmd": "true"}, "only with -e"),
        ]:
            assert says in gateway.refusal(create_pipe("k", sink | change))

        gateway.sql(create_pipe("k", sink | dict.fromkeys(SECRETS, "hunter2")))
        gateway.sql("INSERT INTO root.a.d(time, x) VALUES (1, 1)")
        eventually(lambda: "Connection refused" in gateway.pipe("k")["ExceptionMessage"], True)
        assert gateway.count("backlog_points", "k") == 1
        assert "hunter2" not in str(gateway.pipe("k")) + gateway.ask("/api/status").text + gateway.log()
