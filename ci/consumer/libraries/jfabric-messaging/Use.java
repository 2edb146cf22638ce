// Also at run time: jfabric
package example;

import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import java.time.Duration;

/** A messenger answers its own request. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Messenger messenger = Messenger.open();
        Region bytes = messenger.allocate(16)) {
      messenger.onMessage(1, question -> question.reply(question.payload()));
      bytes.putLong(0, 42);
      messenger
          .peer(messenger.address())
          .request(1, bytes.slice(0, 8), bytes.slice(8, 8), Duration.ofSeconds(30))
          .await();
      assert bytes.getLong(8) == 42;
    }
  }
}
