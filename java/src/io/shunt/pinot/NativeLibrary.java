package io.shunt.pinot;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library out of the jar. */
final class NativeLibrary {
  private static final String LIBRARY = "libshunt-pinot.so";
  /** In the jar only if the build found no static ISA-L. */
  private static final String ISA_L = "libisal.so.2";

  private static boolean loaded;

  private NativeLibrary() {}

  /** Throws UnsatisfiedLinkError on a platform that the jar was not built for. */
  static synchronized void load() throws IOException {
    if (loaded) {
      return;
    }
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
        + System.getProperty("os.arch").replace("amd64", "x86_64");
    // Only this user can write to the directory, and nothing is left in it.
    Path directory = Files.createTempDirectory("shunt-pinot");
    try {
      if (!extract(platform, LIBRARY, directory)) {
        throw new UnsatisfiedLinkError("the jar has no native library for " + platform);
      }
      extract(platform, ISA_L, directory);
      System.load(directory.resolve(LIBRARY).toAbsolutePath().toString());
      loaded = true;
    } finally {
      Files.deleteIfExists(directory.resolve(LIBRARY));
      Files.deleteIfExists(directory.resolve(ISA_L));
      Files.deleteIfExists(directory);
    }
  }

  private static boolean extract(String platform, String name, Path directory) throws IOException {
    try (InputStream in = NativeLibrary.class.getResourceAsStream(platform + "/" + name)) {
      if (in != null) {
        Files.copy(in, directory.resolve(name));
      }
      return in != null;
    }
  }
}
