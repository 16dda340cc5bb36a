import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * The two ways in which IoTDB has built the name union of an insert's rows, written from their description.
 *
 * <p>The input is that of name_union.c: rows of one device, each with a copy of its own of the same names, as a
 * Thrift decoder leaves them. It prints one JSON line: the median CPU time of each way, in
 * nanoseconds, without that of the collector's threads.
 */
public final class NameUnion {
    private static final int ROWS = 10_000;
    private static final int NAMES = 100;
    private static final long WARM_UP_NS = 1_000_000_000L;
    private static final long MEASURED_NS = 500_000_000L;
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();

    private record Row(String device, String[] names) {}

    private NameUnion() {}

    /** The earlier way: a new union for every row. */
    private static Map<String, String[]> perRow(List<Row> rows) {
        Map<String, String[]> unions = new HashMap<>();
        for (Row row : rows) {
            unions.merge(row.device, row.names, (known, more) -> {
                Set<String> union = new LinkedHashSet<>(Arrays.asList(known));
                union.addAll(Arrays.asList(more));
                return union.toArray(new String[0]);
            });
        }
        return unions;
    }

    /** The later way: one set for each device that repeats, and nothing added for what the first row covers. */
    private static Map<String, String[]> optimised(List<Row> rows) {
        Map<String, String[]> unions = new HashMap<>();
        Map<String, Set<String>> repeated = new HashMap<>();
        for (Row row : rows) {
            String[] first = unions.putIfAbsent(row.device, row.names);
            if (first == null) {
                continue;
            }
            Set<String> union = repeated.get(row.device);
            if (union == null) {
                union = new LinkedHashSet<>(Arrays.asList(first));
                repeated.put(row.device, union);
            }
            if (!Arrays.equals(first, row.names)) {
                int covered = row.names.length < first.length ? leadingSubsequence(row.names, first) : 0;
                union.addAll(Arrays.asList(row.names).subList(covered, row.names.length));
            }
        }
        repeated.forEach((device, union) -> unions.put(device, union.toArray(new String[0])));
        return unions;
    }

    private static int leadingSubsequence(String[] names, String[] within) {
        int covered = 0;
        for (int i = 0; i < within.length && covered < names.length; i++) {
            covered += within[i].equals(names[covered]) ? 1 : 0;
        }
        return covered;
    }

    private static long medianNs(Function<List<Row>, Map<String, String[]>> way, List<Row> rows) {
        List<Long> times = new ArrayList<>();
        long origin = CLOCK.getCurrentThreadCpuTime();
        while (CLOCK.getCurrentThreadCpuTime() - origin < WARM_UP_NS + MEASURED_NS || times.size() < 5) {
            long start = CLOCK.getCurrentThreadCpuTime();
            Map<String, String[]> unions = way.apply(rows);
            long took = CLOCK.getCurrentThreadCpuTime() - start;
            if (!Arrays.equals(unions.get(rows.get(0).device), rows.get(0).names)) {
                throw new AssertionError("the union is wrong");
            }
            if (start - origin >= WARM_UP_NS) {
                times.add(took);
            }
        }
        times.sort(null);
        return times.get(times.size() / 2);
    }

    public static void main(String[] arguments) {
        List<Row> rows = new ArrayList<>();
        for (int row = 0; row < ROWS; row++) {
            String[] names = new String[NAMES];
            Arrays.setAll(names, column -> "s" + column);
            rows.add(new Row(new String("root.load.d0".toCharArray()), names));
        }
        System.out.printf("{\"optimised\":%d,\"perRow\":%d}%n", medianNs(NameUnion::optimised, rows),
                medianNs(NameUnion::perRow, rows));
    }
}
