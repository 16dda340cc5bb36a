package shunt.oracle;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.TreeMap;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.pinot.spi.utils.JsonUtils;
import shunt.peer.Node;

/**
 * {@code MeteredBroker PORT PROPERTIES_FILE}: the cluster's broker, with its JMX metrics as JSON on a loopback port.
 */
public final class MeteredBroker {
  private static final MBeanServer BEANS = ManagementFactory.getPlatformMBeanServer();

  private MeteredBroker() {}

  public static void main(String[] args) throws IOException {
    Node.main(new String[] {"broker", args[1]});
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.createContext("/", exchange -> {
      Map<String, Long> all = new TreeMap<>();
      for (ObjectName bean : BEANS.queryNames(beanOf("*"), null)) {
        String name = ObjectName.unquote(bean.getKeyProperty("name")).substring("pinot.broker.".length());
        all.put(name, metric(name));
      }
      byte[] body = JsonUtils.objectToBytes(all);
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
      exchange.close();
    });
    server.start();
  }

  /** A gauge's value or a meter's count, as an exporter would read it; null if there is none. */
  static Long metric(String name) {
    try {
      Object value = BEANS.getAttributes(beanOf(name), new String[] {"Value", "Count"}).asList().get(0).getValue();
      return value instanceof Number number ? number.longValue() : null;
    } catch (JMException e) {
      return null;
    }
  }

  private static ObjectName beanOf(String name) {
    try {
      return new ObjectName(
          "\"org.apache.pinot.common.metrics\":type=\"BrokerMetrics\",name=\"pinot.broker." + name + "\"");
    } catch (JMException e) {
      throw new IllegalArgumentException(e);
    }
  }
}
