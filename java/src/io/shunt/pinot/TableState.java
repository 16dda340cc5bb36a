package io.shunt.pinot;

/** A copy of a shunt_table_state. */
final class TableState {
  // The native side lists these in the same order.
  enum Number {
    VERSION,
    ROUTED,
    DISABLED,
    PERCENT_OF_REPLICAS,
    SEGMENTS_AT_MIN_PERCENT,
    SEGMENTS_WITHOUT_REDUNDANCY,
    UNAVAILABLE_SEGMENTS,
    TIME_VALUE_MS,
    MAX_END_MS,
    PARTITION_COUNT,
    PARTITION_VERSION,
    REPLICATED_VERSION,
    QUERY_TIMEOUT_MS
  }

  enum Text { STALE_PATH, STALE_CAUSE, TIME_COLUMN, TIME_VALUE, TIME_FAULT, PARTITION_COLUMN }

  private final long[] numbers;
  private final String[] texts = new String[Text.values().length];

  TableState(long table) {
    numbers = Native.tableNumbers(table);
    for (int i = 0; i < texts.length; i++) {
      texts[i] = Native.decode(Native.tableText(table, i));
    }
  }

  long get(Number which) {
    return numbers[which.ordinal()];
  }

  boolean is(Number which) {
    return get(which) != 0;
  }

  String get(Text which) {
    return texts[which.ordinal()];
  }

  /** Why shunt cannot do all that the table's config asks for, or null. */
  String lack(TableProfile profile) {
    if (!is(Number.ROUTED)) {
      return get(Text.STALE_PATH) != null ? get(Text.STALE_PATH) + ": " + get(Text.STALE_CAUSE)
                                          : "it has no ideal state";
    }
    if (profile.partitionFunction != null && get(Text.PARTITION_COLUMN) == null) {
      return "shunt cannot use its partition function's settings, or so many partitions";
    }
    return get(Text.TIME_FAULT);
  }
}
