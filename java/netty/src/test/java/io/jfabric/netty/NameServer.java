package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;

/** A DNS server on loopback that knows one name. It ends with its loops. */
final class NameServer extends SimpleChannelInboundHandler<DatagramDnsQuery> {
  static final String HOST = "server.jfabric.test";

  /** How often it has given the host's address. */
  final AtomicInteger answers = new AtomicInteger();

  private Channel channel;

  static NameServer on(EventLoopGroup loops) throws InterruptedException {
    NameServer server = new NameServer();
    server.channel =
        new Bootstrap()
            .group(loops)
            .channel(NioDatagramChannel.class)
            .handler(server)
            .bind(Stack.ANY_PORT)
            .sync()
            .channel();
    return server;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    context.pipeline().addFirst(new DatagramDnsQueryDecoder(), new DatagramDnsResponseEncoder());
  }

  InetSocketAddress address() {
    return (InetSocketAddress) channel.localAddress();
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, DatagramDnsQuery query) {
    DnsRecord question = query.recordAt(DnsSection.QUESTION);
    DatagramDnsResponse response =
        new DatagramDnsResponse(query.recipient(), query.sender(), query.id());
    response.addRecord(DnsSection.QUESTION, question);
    if (!question.name().equals(HOST + ".")) {
      response.setCode(DnsResponseCode.NXDOMAIN);
    } else if (question.type().equals(DnsRecordType.A)) {
      byte[] address = Stack.ANY_PORT.getAddress().getAddress();
      response.addRecord(
          DnsSection.ANSWER,
          new DefaultDnsRawRecord(question.name(), DnsRecordType.A, 60, wrappedBuffer(address)));
      answers.incrementAndGet();
    }
    context.writeAndFlush(response);
  }
}
