package io.shunt.pinot;

/** An error from the native library. */
public final class ShuntException extends RuntimeException {
  private static final long serialVersionUID = 1;

  // Values of shunt_status.
  private static final int NO_MEMORY = 1;
  private static final int TOO_BIG = 5;
  private static final int UNSUPPORTED = 6;

  private final int status;

  ShuntException(int status, byte[] message) {
    super(Native.decode(message));
    this.status = status;
  }

  boolean isOutOfMemory() {
    return status == NO_MEMORY;
  }

  /** The input may be sound, and Pinot able to use it. */
  boolean isBeyondShunt() {
    return status == TOO_BIG || status == UNSUPPORTED;
  }
}
