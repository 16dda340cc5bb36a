"""The table in examples/pinot, on a real Pinot."""

import json
import pathlib

from gateway import Gateway, file_pipe
from observer import eventually
from programs import ROOT


def test_the_example_table_ingests_the_rows(pinot, tmp_path):
    """The cluster's stand-in for Kafka reads the same JSON from a file."""
    stream = pathlib.Path(pinot.dir) / "streams/readings/0.jsonl"
    stream.parent.mkdir(parents=True)
    with Gateway(tmp_path, pipes=[file_pipe("p", **{"sink.path": stream})]) as gateway:
        gateway.sql(
            "INSERT INTO root.plant.d1(time, temp, note) VALUES (1700000000000, 21.5, 'a'), (1700000001000, 23, null)"
        )
        gateway.drain("p")
    schema, table = (json.loads((ROOT / f"examples/pinot/{name}.json").read_text()) for name in ("schema", "table"))
    table["ingestionConfig"]["streamIngestionConfig"]["streamConfigMaps"] = [
        {
            "streamType": "file",
            "stream.file.topic.name": "readings",
            "stream.file.consumer.factory.class.name": "shunt.peer.FileStream",
            "stream.file.decoder.class.name": "shunt.peer.FileStream$Decoder",
            "stream.file.consumer.prop.auto.offset.reset": "smallest",
        }
    ]
    pinot.ask(pinot.controller, "/schemas", "POST", schema)
    pinot.ask(pinot.controller, "/tables", "POST", table)
    try:
        temp = "jsonExtractScalar(measurements, '$.temp', 'DOUBLE', 0)"
        sql = f"SELECT device, MAX({temp}), MIN(ts) FROM readings GROUP BY device"
        eventually(
            lambda: (pinot.ask(pinot.broker, "/query/sql", "POST", {"sql": sql}).get("resultTable") or {}).get("rows"),
            [["root.plant.d1", 23, 1700000000000]],
        )
    finally:
        pinot.ask(pinot.controller, "/tables/readings", "DELETE")
