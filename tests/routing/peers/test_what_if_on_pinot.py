"""What-ifs in the real controller's own JSON foretell what the cluster does once they are applied."""

import json

from observer import eventually
from programs import run

SQL = "SELECT COUNT(*) FROM planned WHERE day = 19671"
NO_GRACE = ("--json", "--set", "pinot.broker.new.segment.expiration.seconds=0")


def test_a_config_and_its_dry_run(pinot, tmp_path):
    controller, zookeeper = f"http://{pinot.controller}", f"zk://{pinot.zk}"

    def answers(source, *flags):
        questions = (("route", SQL), ("explain", "--query", SQL), ("status", "planned", "--no-offsets"))
        return [json.loads(run(name, source, *rest, *flags, *NO_GRACE).stdout) for name, *rest in questions]

    def foretold(file):
        """Both sources must agree. Returns the answers without their label, and the label."""
        supposed = answers(controller, "--what-if", file)
        assert supposed == answers(zookeeper, "--what-if", file)
        return supposed, [[(each["kind"], each["table"]) for each in answer.pop("whatIf")] for answer in supposed]

    def queried():
        return pinot.ask(pinot.broker, "/query/sql", "POST", {"sql": SQL})["numSegmentsQueried"]

    with pinot.table_like("orders_OFFLINE", "planned", replicas=1):
        for day in range(4):
            pinot.copy_segment("orders", f"orders_{day}", "planned")
        eventually(queried, 4)

        config = pinot.ask(pinot.controller, "/tables/planned")
        config["OFFLINE"]["routing"] = {"segmentPrunerTypes": ["time"], "instanceSelectorType": "replicaGroup"}
        config["OFFLINE"]["segmentsConfig"]["replication"] = "2"
        (tmp_path / "config.json").write_text(json.dumps(config))
        supposed, labels = foretold(tmp_path / "config.json")
        assert labels == [[("table-config", "planned_OFFLINE")]] * 3 and supposed[1]["query"][0]["selected"] == 1
        assert answers(zookeeper)[1]["query"][0]["selected"] == 4
        pinot.ask(pinot.controller, "/tables/planned", "PUT", config["OFFLINE"])
        assert answers(zookeeper) == supposed
        eventually(queried, 1)

        rebalance = "/tables/planned/rebalance?type=OFFLINE&downtime=true"
        (tmp_path / "plan.json").write_bytes(pinot.send(pinot.controller, f"{rebalance}&dryRun=true", "POST"))
        supposed, labels = foretold(tmp_path / "plan.json")
        assert labels == [[("assignment", "planned_OFFLINE")]] * 3
        drain = ("drain", controller, supposed[2]["servingInstances"][0], "--table", "planned", *NO_GRACE)
        run(*drain, expect=1)
        safe = json.loads(run(*drain, "--what-if", tmp_path / "plan.json").stdout)
        pinot.ask(pinot.controller, rebalance, "POST")
        eventually(lambda: answers(zookeeper), supposed)
        eventually(lambda: answers(zookeeper)[2]["segmentsWithoutRedundancy"], 0)
        assert safe == json.loads(run(*drain).stdout) | {"whatIf": safe["whatIf"]}


def test_a_realtime_dry_run_and_a_config_with_its_schema(pinot, tmp_path):
    (tmp_path / "plan.json").write_bytes(
        pinot.send(pinot.controller, "/tables/clicks/rebalance?type=REALTIME&dryRun=true", "POST")
    )
    (tmp_path / "all.json").write_bytes(pinot.send(pinot.controller, "/tableConfigs/clicks"))
    route = ("route", f"http://{pinot.controller}", "SELECT * FROM clicks WHERE userId = 3", *NO_GRACE)
    supposed = json.loads(run(*route, "--what-if", "plan.json", "--what-if", "all.json", cwd=tmp_path).stdout)
    assert [(each["kind"], each["table"]) for each in supposed.pop("whatIf")] == [
        ("assignment", "clicks_REALTIME"),
        ("table-config", "clicks_OFFLINE"),
        ("table-config", "clicks_REALTIME"),
        ("schema", "clicks"),
    ]
    assert supposed == json.loads(run(*route).stdout)
