package shunt.oracle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** shunt in a child process. Its commands are listed in bench/routing_side.c. */
final class ShuntSide implements AutoCloseable {
  private final Process process;

  ShuntSide(String program) throws IOException {
    process = new ProcessBuilder(program).redirectError(ProcessBuilder.Redirect.INHERIT).start();
  }

  long[] ask(String command) throws IOException {
    process.outputWriter().append(command).append('\n').flush();
    String answer = process.inputReader().readLine();
    if (answer == null) {
      throw new IOException("shunt failed at: " + command);
    }
    return Arrays.stream(answer.split(" ")).mapToLong(Long::parseLong).toArray();
  }

  void stage(String path, byte[] bytes) {
    try {
      Path file = Files.write(Files.createTempFile("shunt-bench", ".znode"), bytes);
      try {
        ask("stage " + path + " " + file);
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }
}
