package io.jfabric.netty;

import io.netty.buffer.AbstractReferenceCountedByteBuf;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import org.jspecify.annotations.Nullable;

/** A buffer over the start of a block. It moves to a larger block when it outgrows this one. */
@SuppressWarnings({"checkstyle:MethodName", "InlineMeSuggester"}) // Netty chose these methods.
final class RegisteredByteBuf extends AbstractReferenceCountedByteBuf {
  private final FabricByteBufAllocator allocator;
  private Block block;
  private int capacity;

  RegisteredByteBuf(FabricByteBufAllocator allocator, int capacity, int maxCapacity) {
    super(maxCapacity);
    this.allocator = allocator;
    this.capacity = capacity;
    block = allocator.pool.take(capacity);
  }

  /** The block under a buffer, a slice or a duplicate; null if there is none. */
  static @Nullable Block blockOf(ByteBuf bytes) {
    return Loan.rootOf(bytes) instanceof RegisteredByteBuf own && bytes.hasMemoryAddress()
        ? own.block
        : null;
  }

  @Override
  public ByteBuf capacity(int newCapacity) {
    checkNewCapacity(newCapacity);
    if (newCapacity > block.bytes.capacity()) {
      Block larger = allocator.pool.take(newCapacity);
      larger.bytes.setBytes(0, block.bytes, 0, capacity);
      block.release(true);
      block = larger;
    }
    trimIndicesToCapacity(newCapacity);
    capacity = newCapacity;
    return this;
  }

  @Override
  public int capacity() {
    return capacity;
  }

  @Override
  public ByteBufAllocator alloc() {
    return allocator;
  }

  @Override
  @Deprecated
  public ByteOrder order() {
    return ByteOrder.BIG_ENDIAN;
  }

  @Override
  public @Nullable ByteBuf unwrap() {
    return null;
  }

  @Override
  public boolean isDirect() {
    return true;
  }

  @Override
  public boolean isContiguous() {
    return true;
  }

  @Override
  public boolean hasArray() {
    return false;
  }

  @Override
  public boolean hasMemoryAddress() {
    return true;
  }

  @Override
  public byte[] array() {
    throw new UnsupportedOperationException("A direct buffer has no array.");
  }

  @Override
  public int arrayOffset() {
    throw new UnsupportedOperationException("A direct buffer has no array.");
  }

  @Override
  public long memoryAddress() {
    ensureAccessible();
    return block.address;
  }

  @Override
  public int nioBufferCount() {
    return 1;
  }

  @Override
  public ByteBuffer nioBuffer(int index, int length) {
    return within(index, length).nioBuffer(index, length);
  }

  @Override
  public ByteBuffer internalNioBuffer(int index, int length) {
    return within(index, length).internalNioBuffer(index, length);
  }

  @Override
  public ByteBuffer[] nioBuffers(int index, int length) {
    return within(index, length).nioBuffers(index, length);
  }

  @Override
  public ByteBuf copy(int index, int length) {
    ByteBuf source = within(index, length);
    return allocator.directBuffer(length, maxCapacity()).writeBytes(source, index, length);
  }

  @Override
  public ByteBuf getBytes(int index, ByteBuf target, int at, int length) {
    within(index, length).getBytes(index, target, at, length);
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, byte[] target, int at, int length) {
    within(index, length).getBytes(index, target, at, length);
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, ByteBuffer target) {
    within(index, target.remaining()).getBytes(index, target);
    return this;
  }

  @Override
  public ByteBuf getBytes(int index, OutputStream target, int length) throws IOException {
    within(index, length).getBytes(index, target, length);
    return this;
  }

  @Override
  public int getBytes(int index, GatheringByteChannel target, int length) throws IOException {
    return within(index, length).getBytes(index, target, length);
  }

  @Override
  public int getBytes(int index, FileChannel target, long position, int length) throws IOException {
    return within(index, length).getBytes(index, target, position, length);
  }

  @Override
  public ByteBuf setBytes(int index, ByteBuf source, int at, int length) {
    within(index, length).setBytes(index, source, at, length);
    return this;
  }

  @Override
  public ByteBuf setBytes(int index, byte[] source, int at, int length) {
    within(index, length).setBytes(index, source, at, length);
    return this;
  }

  @Override
  public ByteBuf setBytes(int index, ByteBuffer source) {
    within(index, source.remaining()).setBytes(index, source);
    return this;
  }

  @Override
  public int setBytes(int index, InputStream source, int length) throws IOException {
    return within(index, length).setBytes(index, source, length);
  }

  @Override
  public int setBytes(int index, ScatteringByteChannel source, int length) throws IOException {
    return within(index, length).setBytes(index, source, length);
  }

  @Override
  public int setBytes(int index, FileChannel source, long position, int length) throws IOException {
    return within(index, length).setBytes(index, source, position, length);
  }

  @Override
  protected void deallocate() {
    block.release(true);
  }

  @Override
  protected byte _getByte(int index) {
    return block.bytes.getByte(index);
  }

  @Override
  protected void _setByte(int index, int value) {
    block.bytes.setByte(index, value);
  }

  @Override
  protected short _getShort(int index) {
    return block.bytes.getShort(index);
  }

  @Override
  protected void _setShort(int index, int value) {
    block.bytes.setShort(index, value);
  }

  @Override
  protected short _getShortLE(int index) {
    return block.bytes.getShortLE(index);
  }

  @Override
  protected void _setShortLE(int index, int value) {
    block.bytes.setShortLE(index, value);
  }

  @Override
  protected int _getUnsignedMedium(int index) {
    return block.bytes.getUnsignedMedium(index);
  }

  @Override
  protected void _setMedium(int index, int value) {
    block.bytes.setMedium(index, value);
  }

  @Override
  protected int _getUnsignedMediumLE(int index) {
    return block.bytes.getUnsignedMediumLE(index);
  }

  @Override
  protected void _setMediumLE(int index, int value) {
    block.bytes.setMediumLE(index, value);
  }

  @Override
  protected int _getInt(int index) {
    return block.bytes.getInt(index);
  }

  @Override
  protected void _setInt(int index, int value) {
    block.bytes.setInt(index, value);
  }

  @Override
  protected int _getIntLE(int index) {
    return block.bytes.getIntLE(index);
  }

  @Override
  protected void _setIntLE(int index, int value) {
    block.bytes.setIntLE(index, value);
  }

  @Override
  protected long _getLong(int index) {
    return block.bytes.getLong(index);
  }

  @Override
  protected void _setLong(int index, long value) {
    block.bytes.setLong(index, value);
  }

  @Override
  protected long _getLongLE(int index) {
    return block.bytes.getLongLE(index);
  }

  @Override
  protected void _setLongLE(int index, long value) {
    block.bytes.setLongLE(index, value);
  }

  private ByteBuf within(int index, int length) {
    checkIndex(index, length);
    return block.bytes;
  }
}
