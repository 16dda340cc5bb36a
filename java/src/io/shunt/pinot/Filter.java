package io.shunt.pinot;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.pinot.common.request.Expression;
import org.apache.pinot.common.request.Function;
import org.apache.pinot.common.request.Literal;
import org.apache.pinot.common.utils.request.RequestUtils;

/** A query's filter as the array of shunt_filter_node. What shunt cannot prune on becomes one opaque node. */
final class Filter {
  /** The ordinals are the values of shunt_filter_kind. */
  enum Kind { OTHER, AND, OR, NOT, IN, GREATER, AT_LEAST, LESS, AT_MOST, INTEGER, REAL, TEXT }

  static final class Node {
    final Kind kind;
    final int children;
    /** An integer, or the bits of a real. */
    final long number;
    final byte[] text;

    Node(Kind kind, int children, long number, String text) {
      this.kind = kind;
      this.children = children;
      this.number = number;
      this.text = text != null ? text.getBytes(StandardCharsets.UTF_8) : null;
    }
  }

  /** One below SHUNT_MAX_FILTER_DEPTH, since a range adds an AND. */
  private static final int MAX_DEPTH = Limits.MAX_DEPTH;
  private static final Node OTHER = new Node(Kind.OTHER, 0, 0, null);
  private static final String UNBOUNDED = "*";

  final List<Node> nodes = new ArrayList<>();
  private final Set<String> columns;

  /** The condition may be null. Only predicates on the given columns are spelled out. */
  Filter(Expression condition, Set<String> columns) {
    this.columns = columns;
    if (condition != null) {
      addCondition(condition, 0);
    }
  }

  private void addCondition(Expression condition, int depth) {
    int start = nodes.size();
    Function call = condition.getFunctionCall();
    if (call == null || call.getOperandsSize() == 0 || depth > MAX_DEPTH || !addCall(call, depth)) {
      nodes.subList(start, nodes.size()).clear();
      nodes.add(OTHER);
    }
  }

  // From here on, false means that shunt has no such node. The caller takes back what was added.

  private boolean addCall(Function call, int depth) {
    List<Expression> operands = call.getOperands();
    String operator = call.getOperator();
    if (operator.equals("AND") || operator.equals("OR") || operator.equals("NOT")) {
      nodes.add(new Node(Kind.valueOf(operator), operands.size(), 0, null));
      operands.forEach(operand -> addCondition(operand, depth + 1));
      return true;
    }
    String column = operands.get(0).isSetIdentifier() ? operands.get(0).getIdentifier().getName() : null;
    return column != null && operands.size() > 1 && columns.contains(column)
        && addPredicate(operator, column, operands.subList(1, operands.size()));
  }

  private boolean addPredicate(String operator, String column, List<Expression> values) {
    switch (operator) {
      case "EQUALS":
      case "IN":
        return addComparison(Kind.IN, column, values);
      case "GREATER_THAN":
        return addComparison(Kind.GREATER, column, values);
      case "GREATER_THAN_OR_EQUAL":
        return addComparison(Kind.AT_LEAST, column, values);
      case "LESS_THAN":
        return addComparison(Kind.LESS, column, values);
      case "LESS_THAN_OR_EQUAL":
        return addComparison(Kind.AT_MOST, column, values);
      case "BETWEEN":
        nodes.add(new Node(Kind.AND, 2, 0, null));
        return addComparison(Kind.AT_LEAST, column, values.subList(0, 1))
            && addComparison(Kind.AT_MOST, column, values.subList(1, values.size()));
      case "RANGE":
        Literal range = values.get(0).getLiteral();
        return range != null && range.isSetStringValue() && addRange(column, range.getStringValue());
      default:
        return false;
    }
  }

  private boolean addComparison(Kind kind, String column, List<Expression> values) {
    nodes.add(new Node(kind, values.size(), 0, column));
    for (Expression value : values) {
      if (!value.isSetLiteral() || !addValue(value.getLiteral())) {
        return false;
      }
    }
    return true;
  }

  /** A range is a bracket, two bounds with a NUL between them, and a bracket. */
  private boolean addRange(String column, String range) {
    int middle = range.indexOf('\0');
    if (middle < 1 || middle != range.lastIndexOf('\0') || middle == range.length() - 1) {
      return false;
    }
    String lower = range.substring(1, middle);
    String upper = range.substring(middle + 1, range.length() - 1);
    int bounds = (lower.equals(UNBOUNDED) ? 0 : 1) + (upper.equals(UNBOUNDED) ? 0 : 1);
    nodes.add(new Node(Kind.AND, bounds, 0, null));
    return bounds > 0 && addBound(range.startsWith("(") ? Kind.GREATER : Kind.AT_LEAST, column, lower)
        && addBound(range.endsWith(")") ? Kind.LESS : Kind.AT_MOST, column, upper);
  }

  private boolean addBound(Kind kind, String column, String bound) {
    return bound.equals(UNBOUNDED) || nodes.add(new Node(kind, 1, 0, column)) && addText(bound);
  }

  private boolean addValue(Literal value) {
    switch (value.getSetField()) {
      case INT_VALUE:
        return nodes.add(new Node(Kind.INTEGER, 0, value.getIntValue(), null));
      case LONG_VALUE:
        return nodes.add(new Node(Kind.INTEGER, 0, value.getLongValue(), null));
      case DOUBLE_VALUE:
        return nodes.add(new Node(Kind.REAL, 0, Double.doubleToRawLongBits(value.getDoubleValue()), null));
      case BOOL_VALUE:
      case FLOAT_VALUE:
      case BIG_DECIMAL_VALUE:
      case STRING_VALUE:
      case BINARY_VALUE:
        return addText(RequestUtils.getLiteralString(value));
      default:
        return false;
    }
  }

  /** Half a surrogate pair has no UTF-8, and would hash to the wrong partition. */
  private boolean addText(String text) {
    Node node = new Node(Kind.TEXT, 0, 0, text);
    return Native.decode(node.text).equals(text) && nodes.add(node);
  }
}
