package io.shunt.pinot;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.RandomAccess;
import java.util.stream.Collectors;

/**
 * A table's segment names by id, as of one snapshot. It never changes, and shares its unchanged pages with the next.
 */
final class Names {
  static final Names NONE = new Names(new String[0][]);

  private static final int PAGE_BITS = 10;
  private static final int PAGE_SIZE = 1 << PAGE_BITS;
  private static final int[] NO_IDS = {};

  private final String[][] pages;

  private Names(String[][] pages) {
    this.pages = pages;
  }

  /** The names of a native table, given that these are the names of {@code earlier}. */
  Names update(long table, long earlier) {
    String[][] next = pages;
    int copied = -1;
    for (int id = 0; (id = Native.nextRenamed(table, earlier, id)) != 0;) {
      int page = id >>> PAGE_BITS;
      if (page != copied) {
        next = next == pages || page >= next.length ? Arrays.copyOf(next, Math.max(next.length, page + 1)) : next;
        next[page] = next[page] != null ? next[page].clone() : new String[PAGE_SIZE];
        copied = page;
      }
      next[page][id & (PAGE_SIZE - 1)] = Native.decode(Native.segmentName(table, id));
    }
    return next == pages ? this : new Names(next);
  }

  List<String> all() {
    return Arrays.stream(pages)
        .filter(Objects::nonNull)
        .flatMap(Arrays::stream)
        .filter(Objects::nonNull)
        .collect(Collectors.toList());
  }

  /** Null stands for no ids. The list needs no native memory, so it may outlive the snapshot. */
  List<String> list(int[] ids) {
    return new NameList(pages, ids != null ? ids : NO_IDS, null);
  }

  String[] spellOut(int[] ids) {
    return list(ids).toArray(new String[0]);
  }

  /** The list never writes to the array. */
  static List<String> list(String[] spelled) {
    return new NameList(null, null, spelled);
  }

  /**
   * Looks names up as they are read, unless it has them spelled out. Pinot's own lists can be changed, so this one
   * turns into a copy if it is.
   */
  private static final class NameList extends AbstractList<String> implements RandomAccess {
    private final String[][] pages;
    private final int[] ids;
    private final String[] spelled;
    private List<String> copy;

    NameList(String[][] pages, int[] ids, String[] spelled) {
      this.pages = pages;
      this.ids = ids;
      this.spelled = spelled;
    }

    @Override
    public String get(int index) {
      if (copy != null) {
        return copy.get(index);
      }
      return spelled != null ? spelled[index] : pages[ids[index] >>> PAGE_BITS][ids[index] & (PAGE_SIZE - 1)];
    }

    @Override
    public int size() {
      return copy != null ? copy.size() : spelled != null ? spelled.length : ids.length;
    }

    /** The inherited one is shared with every other kind of list, so the compiler cannot inline its calls. */
    @Override
    public Iterator<String> iterator() {
      return new Iterator<>() {
        private int next;
        private boolean canRemove;

        @Override
        public boolean hasNext() {
          return next < size();
        }

        @Override
        public String next() {
          if (!hasNext()) {
            throw new NoSuchElementException();
          }
          canRemove = true;
          return get(next++);
        }

        @Override
        public void remove() {
          if (!canRemove) {
            throw new IllegalStateException("there is no name to remove");
          }
          canRemove = false;
          NameList.this.remove(--next);
        }
      };
    }

    @Override
    public String set(int index, String name) {
      return copy().set(index, name);
    }

    @Override
    public void add(int index, String name) {
      copy().add(index, name);
      modCount++;
    }

    @Override
    public String remove(int index) {
      modCount++;
      return copy().remove(index);
    }

    private List<String> copy() {
      if (copy == null) {
        copy = new ArrayList<>(this);
      }
      return copy;
    }
  }
}
