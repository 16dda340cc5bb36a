package shunt.oracle;

import java.io.IOException;
import java.nio.file.Path;

/** A LoopbackZooKeeper in a process of its own, so that its CPU time and heap are not counted. */
final class ChildZooKeeper implements AutoCloseable {
  final String address;
  private final Process process;

  ChildZooKeeper() throws IOException {
    process = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xmx2g",
        "-Djute.maxbuffer=" + System.getProperty("jute.maxbuffer"), "-Dlog4j2.level=OFF",
        "-cp", System.getProperty("java.class.path"), LoopbackZooKeeper.class.getName())
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    address = process.inputReader().readLine();
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }
}
