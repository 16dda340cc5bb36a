package shunt.oracle;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.pinot.common.datatable.DataTable;
import org.apache.pinot.common.datatable.DataTable.MetadataKey;
import org.apache.pinot.common.request.InstanceRequest;
import org.apache.pinot.core.common.datatable.DataTableBuilderFactory;
import org.apache.thrift.TDeserializer;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TCompactProtocol;

/** Pinot servers on loopback that answer each query at once, with no rows and the count of its segments. */
final class EmptyServers {
  private EmptyServers() {}

  /** Returns the port of one more. It runs until the process ends. */
  static int start() throws IOException {
    ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    Thread thread = new Thread(() -> {
      while (true) {
        try (Socket broker = listener.accept()) {
          serve(broker);
        } catch (IOException | TException e) {
          // The broker has gone, and the next one may come.
        }
      }
    });
    thread.setDaemon(true);
    thread.start();
    return listener.getLocalPort();
  }

  private static void serve(Socket broker) throws IOException, TException {
    broker.setTcpNoDelay(true);
    DataInputStream in = new DataInputStream(new BufferedInputStream(broker.getInputStream()));
    TDeserializer thrift = new TDeserializer(new TCompactProtocol.Factory());
    while (true) {
      InstanceRequest request = new InstanceRequest();
      thrift.deserialize(request, in.readNBytes(in.readInt()));
      DataTable answer = DataTableBuilderFactory.getEmptyDataTable();
      answer.getMetadata().put(MetadataKey.REQUEST_ID.getName(), Long.toString(request.getRequestId()));
      answer.getMetadata().put(MetadataKey.NUM_SEGMENTS_QUERIED.getName(), "" + request.getSearchSegmentsSize());
      byte[] bytes = answer.toBytes();
      broker.getOutputStream().write(ByteBuffer.allocate(4 + bytes.length).putInt(bytes.length).put(bytes).array());
    }
  }
}
