// Writes a few metrics through Telegraf's IoTDB output, with the plug-in's defaults and with its tags as fields.
//
// usage: telegraf-output PORT
package main

import (
	"log"
	"os"
	"time"

	"github.com/influxdata/telegraf"
	"github.com/influxdata/telegraf/config"
	"github.com/influxdata/telegraf/logger"
	"github.com/influxdata/telegraf/metric"
	"github.com/influxdata/telegraf/plugins/outputs"
	"github.com/influxdata/telegraf/plugins/outputs/iotdb"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func root() config.Secret {
	return config.NewSecret([]byte("root"))
}

func write(name string, configure func(*iotdb.IoTDB)) {
	output := outputs.Outputs["iotdb"]().(*iotdb.IoTDB)
	output.Host, output.Port, output.User, output.Password = "127.0.0.1", os.Args[1], root(), root()
	output.TimeStampUnit = "millisecond"
	output.Log = logger.New("outputs", "iotdb", "")
	configure(output)
	check(output.Init())
	check(output.Connect())
	var metrics []telegraf.Metric
	for n := range 50 {
		tags := map[string]string{"host": []string{"edge_a", "edge_b"}[n%2], "cpu": "cpu0"}
		fields := map[string]any{"idle": 90.5 - float64(n), "ticks": int64(n), "big": uint64(1) << 63, "up": n%3 > 0, "state": "ok"}
		metrics = append(metrics, metric.New(name, tags, fields, time.UnixMilli(1700000000000+int64(n))))
	}
	check(output.Write(metrics))
	check(output.Close())
}

func main() {
	write("root.manual.telegraf.cpu", func(*iotdb.IoTDB) {})
	write("root.manual.telegraf.flat", func(output *iotdb.IoTDB) { output.TreatTagsAs = "fields" })
}
