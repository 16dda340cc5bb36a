package shunt.oracle;

import java.util.Objects;

/** Assertions for the unit tests and the scenarios. */
public final class Checks {
  private Checks() {}

  public static void expect(Object expected, Object got) {
    if (!Objects.equals(expected, got)) {
      throw new AssertionError("expected " + expected + ", got " + got);
    }
  }

  public static void expectFailure(String part, Runnable action) {
    try {
      action.run();
    } catch (RuntimeException e) {
      expect(part, e.toString().contains(part) ? part : e);
      return;
    }
    throw new AssertionError("expected a failure with: " + part);
  }
}
