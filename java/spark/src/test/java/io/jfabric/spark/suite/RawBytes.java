package io.jfabric.spark.suite;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** Writes arrays as they are, and reads each block as one record whose value is its length. */
final class RawBytes extends Serializer implements Serializable {
  private static final long serialVersionUID = 1;

  private interface Step {
    void run() throws IOException;
  }

  @Override
  public SerializerInstance newInstance() {
    return new Instance();
  }

  private static void run(Step step) {
    try {
      step.run();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static final class Instance extends SerializerInstance {
    private final byte[] buffer = new byte[64 << 10];

    @Override
    public SerializationStream serializeStream(OutputStream out) {
      return new SerializationStream() {
        @Override
        public <T> SerializationStream writeObject(T value, ClassTag<T> type) {
          if (value instanceof byte[] bytes) {
            run(() -> out.write(bytes));
          }
          return this;
        }

        @Override
        public void flush() {
          run(out::flush);
        }

        @Override
        public void close() {
          run(out::close);
        }
      };
    }

    @Override
    public DeserializationStream deserializeStream(InputStream in) {
      return new DeserializationStream() {
        private long length;

        @Override
        public Iterator<Tuple2<Object, Object>> asKeyValueIterator() {
          run(
              () -> {
                for (int count = 0; count >= 0; count = in.read(buffer)) {
                  length += count;
                }
              });
          close();
          return Option.apply(new Tuple2<Object, Object>(0, length)).iterator();
        }

        @Override
        public <T> T readObject(ClassTag<T> type) {
          throw new UnsupportedOperationException();
        }

        @Override
        public void close() {
          run(in::close);
        }
      };
    }

    @Override
    public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }
  }
}
