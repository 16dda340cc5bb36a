package shunt.oracle;

import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.spi.env.PinotConfiguration;

/** A whole broker in a child process, which routes the benchmark's table and says what it has used. */
final class BenchBroker implements AutoCloseable {
  final int port;
  private final Process process;

  /** Returns once it has built the table. */
  BenchBroker(String starter, String zkAddress) throws IOException {
    try (ServerSocket free = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    List<String> command = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of("-Xms6g", "-Xmx6g", "-Djava.net.preferIPv4Stack=true", "-cp",
        System.getProperty("java.class.path"), BenchBroker.class.getName(), starter, zkAddress, "" + port));
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    ask("cpu");
  }

  /** "cpu" gives its CPU time in ns, and "heap" its live heap in bytes. */
  long ask(String what) throws IOException {
    process.outputWriter().append(what).append('\n').flush();
    String answer = process.inputReader().readLine();
    if (answer == null) {
      throw new IOException("the broker has ended");
    }
    return Long.parseLong(answer);
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }

  public static void main(String[] args) {
    PrintStream out = System.out;
    System.setOut(System.err);
    try {
      HelixBrokerStarter starter = (HelixBrokerStarter) Class.forName(args[0]).getDeclaredConstructor().newInstance();
      starter.init(new PinotConfiguration(Map.of("pinot.zk.server", args[1], "pinot.cluster.name", "bench",
          "pinot.broker.client.access.protocols", "http", "pinot.broker.client.access.protocols.http.host", "127.0.0.1",
          "pinot.broker.client.access.protocols.http.port", args[2], "pinot.broker.hostname", "127.0.0.1",
          "pinot.multistage.engine.enabled", "false", "pinot.query.runner.port", "-1")));
      starter.start();
      // What a controller's message would make it do. A controller would also rewrite the external view.
      starter.getRoutingManager().buildRouting(BenchTable.REALTIME);
      starter.getRoutingManager().buildRouting(BenchTable.OFFLINE);
      OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
      BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
      for (String what; (what = in.readLine()) != null;) {
        out.println(what.equals("cpu") ? system.getProcessCpuTime() : Memory.liveHeap());
      }
    } catch (Throwable e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }
}
