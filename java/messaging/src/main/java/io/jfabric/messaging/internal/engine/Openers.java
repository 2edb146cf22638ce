package io.jfabric.messaging.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.internal.support.HostId;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.rails.Discovery;
import io.jfabric.messaging.internal.rails.Sysfs;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Makes messengers, with their rails. Thread-safe; each belongs to the thread that opened it. */
public final class Openers {
  /** The ids of one service's messengers differ in these low bits alone. */
  static final int SIBLING_BITS = 8;

  static final SecureRandom RANDOM = new SecureRandom();

  private Openers() {}

  /** Messengers on the same fabrics, which the caller closes after the last of them. */
  public static List<Engine> siblings(Fabric.Builder builder, int count) {
    Engine first = discover(builder);
    List<Engine> all = new ArrayList<>(List.of(first));
    try {
      while (all.size() < count) {
        long id = first.registry.id ^ ((long) all.size() << 1);
        Engine next = new Engine(first.limits, first.home, first.rails.size(), id);
        all.add(next);
        first.rails.forEach(rail -> next.addRail(rail.device, rail.fabric()));
      }
    } catch (RuntimeException failed) {
      Collections.reverse(all);
      all.forEach(Engine::close);
      throw failed;
    }
    first.ownFabrics.clear();
    return all;
  }

  /** See {@link Messenger#open(Fabric.Builder)}. */
  public static Engine discover(Fabric.Builder builder) {
    Limits limits = new Limits(builder::option);

    Discovery discovery = new Discovery(builder::option, Sysfs.SYSTEM, HostId.LOCAL.value());
    int mostRails = builder.option(MessengerOptions.RAILS_MAX) + 1;
    String transport = builder.option(Option.TRANSPORT);
    String device = builder.option(Option.DEVICE);
    String gpu = builder.option(Option.GPU);
    List<Engine> made = new ArrayList<>();
    try {
      // Rails carry host memory only, and a GPU would rule out those that cannot carry its memory.
      builder.set(Option.GPU, Option.GPU.defaultValue());
      Set<Transport> offered = new LinkedHashSet<>(builder.device("").transports());
      discovery.open(
          List.copyOf(offered),
          chosen -> {
            Transport way = chosen.transport();
            Fabric fabric = builder.transport(way.name()).device(chosen.option()).open();
            Engine engine = made.isEmpty() ? null : made.get(0);
            try {
              engine =
                  engine == null
                      ? new Engine(limits, fabric, mostRails, RANDOM.nextLong() | 1)
                      : engine;
              engine.addRail(chosen, fabric);
            } catch (RuntimeException failed) {
              fabric.close();
              throw failed;
            }
            engine.ownFabrics.add(fabric);
            made.add(engine);
          });
      return made.get(0);
    } catch (RuntimeException failed) {
      made.forEach(Engine::close);
      throw failed;
    } finally {
      builder.transport(transport).device(device).set(Option.GPU, gpu);
    }
  }

  /** See {@link Messenger#over}. */
  public static Messenger over(List<? extends Fabric> fabrics) {
    if (fabrics.isEmpty() || fabrics.size() > MessengerAddress.MAX_RAILS) {
      throw new IllegalArgumentException(
          "A messenger takes 1 to "
              + MessengerAddress.MAX_RAILS
              + " fabrics, not "
              + fabrics.size()
              + ".");
    }
    Fabric home = fabrics.get(0);

    Discovery discovery = new Discovery(home::option, Sysfs.SYSTEM, HostId.LOCAL.value());
    Engine engine =
        new Engine(new Limits(home::option), home, fabrics.size(), RANDOM.nextLong() | 1);
    try {
      fabrics.forEach(fabric -> engine.addRail(discovery.describe(fabric.transport()), fabric));
    } catch (RuntimeException failed) {
      engine.close();
      throw failed;
    }
    return engine;
  }
}
