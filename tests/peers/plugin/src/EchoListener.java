package shunt.oracle;

import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.eventlistener.query.BrokerQueryEventListener;
import org.apache.pinot.spi.trace.RequestContext;

/** A site's own query event listener, which shadow mode must go on calling. It prints its setting and each query. */
public final class EchoListener implements BrokerQueryEventListener {
  private String word;

  @Override
  public void init(PinotConfiguration config) {
    word = config.getProperty("word");
  }

  @Override
  public void onQueryCompletion(RequestContext request) {
    System.out.println(word + " " + request.getQuery());
  }
}
