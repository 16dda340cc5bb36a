package shunt.oracle;

import io.shunt.pinot.Rig;
import io.shunt.pinot.Units;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.spi.metrics.PinotMetricUtils;

/** The command line; see README.md. */
public final class PluginMain {
  private PluginMain() {}

  public static void main(String[] args) {
    PrintStream out = System.out;
    System.setOut(System.err); // Pinot logs there.
    int status = 0;
    try {
      BrokerMetrics.register(new BrokerMetrics(PinotMetricUtils.getPinotMetricsRegistry()));
      run(List.of(args), out);
    } catch (Throwable e) {
      e.printStackTrace();
      status = 1;
    }
    System.exit(status); // Helix leaves threads behind.
  }

  private static void run(List<String> args, PrintStream out) throws Exception {
    String command = args.isEmpty() ? "" : args.get(0);
    if (command.equals("units")) {
      Units.runAll(out);
      return;
    }
    if (command.equals("bench") && args.size() == 3) {
      new PluginBench(Integer.parseInt(args.get(1)), out).run(args.get(2));
      return;
    }
    if (command.equals("bench-broker") && args.size() == 2) {
      new BrokerBench(Integer.parseInt(args.get(1)), out).run();
      return;
    }
    try (LoopbackZooKeeper server = new LoopbackZooKeeper()) {
      switch (command) {
        case "replay" -> replay(server.address(), Path.of(args.get(1)), args.subList(2, args.size()));
        case "scenarios" -> Scenarios.runAll(server.address(), out);
        case "soak" -> new Soak(server.address()).run(Integer.parseInt(args.get(1)), out);
        default -> throw new IllegalArgumentException("see README.md for the commands");
      }
    }
  }

  private static void replay(String zkAddress, Path out, List<String> cases) throws Exception {
    for (String folder : cases) {
            String name = Path.of(folder).getFileName().toString();
            List<String> answers = new ArrayList<>();
            HistoryClock.set(0);
            try (Cluster cluster = new Cluster(zkAddress, name)) {
              Rig rig = new Rig(zkAddress, name, Map.of(), HistoryClock::currentTimeMillis);
              new Replay(new PluginQuestions(cluster, new PluginBroker(cluster, rig)))
                  .play(Path.of(folder, "history.jsonl"), answer -> answers.add(answer.given().toString()));
            }
            Files.write(out.resolve(name), answers);
          }
      }
    }
