package io.shunt.pinot;

import java.util.function.Consumer;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.eventlistener.query.BrokerQueryEventListener;
import org.apache.pinot.spi.trace.RequestContext;
import org.apache.pinot.spi.utils.CommonConstants;

/**
 * Gives shadow mode the SQL of each query, which a routing manager never sees. A broker has only one listener, so this
 * one calls the one that it displaced. It is public since the broker makes it, by name.
 */
public final class ShadowListener implements BrokerQueryEventListener {
  private static final String PREFIX = CommonConstants.Broker.EVENT_LISTENER_CONFIG_PREFIX + ".";
  private static final String CLASS = CommonConstants.CONFIG_OF_BROKER_EVENT_LISTENER_CLASS_NAME;
  private static final String DISPLACED = "shunt.displaced.className";

  private static volatile Consumer<RequestContext> watcher = request -> {};

  private BrokerQueryEventListener displaced;

  public ShadowListener() {}

  /** Call it before the broker makes its listener. */
  static void install(PinotConfiguration broker, Consumer<RequestContext> onCompletion) {
    String present = broker.getProperty(PREFIX + CLASS, CommonConstants.DEFAULT_BROKER_EVENT_LISTENER_CLASS_NAME);
    if (!present.equals(ShadowListener.class.getName())) {
      broker.setProperty(PREFIX + DISPLACED, present);
      broker.setProperty(PREFIX + CLASS, ShadowListener.class.getName());
    }
    watcher = onCompletion;
  }

  @Override
  public void init(PinotConfiguration config) {
    String name = config.getProperty(DISPLACED, CommonConstants.DEFAULT_BROKER_EVENT_LISTENER_CLASS_NAME);
    try {
      displaced = (BrokerQueryEventListener) Class.forName(name).getDeclaredConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException("cannot make the query event listener " + name, e);
    }
    displaced.init(config);
  }

  @Override
  public void onQueryCompletion(RequestContext request) {
    watcher.accept(request);
    displaced.onQueryCompletion(request);
  }
}
