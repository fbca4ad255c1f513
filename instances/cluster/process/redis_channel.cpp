#include "instances/cluster/process/redis_channel.h"

namespace velocity::cluster {
namespace {

constexpr Duration kAttemptPollInterval = std::chrono::milliseconds{10};
// Then timers and this server's own records have their turn.
constexpr unsigned kReadsInTurnMax = 16;

}  // namespace

RedisChannel::Watched::Watched(uring::Loop& loop, RedisConnection opened, uring::Task& on_ready)
    : connection{std::move(opened)},
      readable{loop, [&on_ready](int, std::string_view) { on_ready.schedule(); }},
      writable{loop, [&on_ready](int, std::string_view) { on_ready.schedule(); }} {
  readable.watch_readable(connection.fd());
}

Result<> RedisChannel::Watched::flush() {
  Result<> flushed = connection.flush();
  if (connection.has_unsent()) {
    writable.watch_writable(connection.fd());
  } else {
    writable.forget();
  }
  return flushed;
}

RedisChannel::RedisChannel(uring::Loop& loop, Address address, Events events)
    : loop_{loop},
      address_{std::move(address)},
      events_{std::move(events)},
      await_{loop, [this] { await_attempt(); }},
      exchange_{loop, [this] { exchange(); }} {
  await_.set_in(Duration::zero());
}

Result<RedisChannel::Connections> RedisChannel::connect(const Address& address) {
  auto subscriber = RedisConnection::open(address.url, address.tls, kPatience);
  if (!subscriber) return fail(subscriber.error());
  auto publisher = RedisConnection::open(address.url, address.tls, kPatience);
  if (!publisher) return fail(publisher.error());
  return subscriber->call({"SUBSCRIBE", address.channel}, kPatience).map([&] {
    return Connections{std::move(*subscriber), std::move(*publisher)};
  });
}

void RedisChannel::await_attempt() {
  if (!attempt_.valid())
    attempt_ = std::async(std::launch::async, [this] { return connect(address_); });
  if (attempt_.wait_for(Duration::zero()) != std::future_status::ready)
    return await_.set_in(kAttemptPollInterval);

  Result<Connections> connections = attempt_.get();
  if (!connections) return give_up(connections.error());
  open_ = std::make_unique<Open>(loop_, std::move(*connections), exchange_);
  exchange_.schedule();
  events_.on_open();
}

void RedisChannel::publish(std::string_view message) {
  open_->publisher.connection.queue({"PUBLISH", address_.channel, message});
  exchange_.schedule();
}

void RedisChannel::give_up(const Error& why) {
  open_.reset();
  await_.set_in(backoff_.next(loop_.now()));
  events_.on_failure(why);
}

void RedisChannel::exchange() {
  if (!open_) return;
  Result<> done = read(open_->subscriber.connection);
  if (done) done = open_->publisher.flush();
  if (done) done = read(open_->publisher.connection);
  if (!done) give_up(done.error());
}

Result<> RedisChannel::read(RedisConnection& connection) {
  for (unsigned reads = 0;; ++reads) {
    auto reply = connection.take_reply();
    for (; reply && *reply; reply = connection.take_reply()) {
      const RedisConnection::Reply& texts = **reply;
      if (texts.size() == 3 && texts[0] == "message") events_.on_message(texts[2]);
    }
    if (!reply) return fail(reply.error());
    if (reads == kReadsInTurnMax) break;
    const Result<bool> filled = connection.fill();
    if (!filled) return fail(filled.error());
    if (!*filled) return {};
  }
  exchange_.schedule();
  return {};
}

}  // namespace velocity::cluster
