// The cluster's channel on Redis. It takes two connections, since one that subscribes cannot
// publish, and makes both anew, with back-off, whenever either fails. A thread makes them, because
// looking up a name can block for long. All else runs in the loop.
#pragma once

#include <functional>
#include <future>

#include "core/base/backoff.h"
#include "instances/cluster/process/redis_connection.h"
#include "uring/loop.h"

namespace velocity::cluster {

class RedisChannel {
 public:
  // For each step of connecting.
  static constexpr Duration kPatience = std::chrono::seconds{5};

  struct Address {
    RedisUrl url;
    TlsClient tls;
    std::string channel;
  };

  // They are called from the loop, and may publish.
  struct Events {
    std::function<void()> on_open;
    std::function<void(std::string_view message)> on_message;  // Its own come back too.
    std::function<void(const Error&)> on_failure;              // Also for each failed attempt.
  };

  RedisChannel(uring::Loop& loop, Address address, Events events);

  [[nodiscard]] bool is_open() const { return open_ != nullptr; }
  // Only while it is open.
  void publish(std::string_view message);
  // Closes it, and opens it again later. Not from within an event.
  void give_up(const Error& why);

 private:
  struct Connections {
    RedisConnection subscriber;
    RedisConnection publisher;
  };

  struct Watched {
    Watched(uring::Loop& loop, RedisConnection opened, uring::Task& on_ready);

    // It watches for room only while it needs some.
    Result<> flush();

    RedisConnection connection;
    uring::Operation readable;
    uring::Operation writable;
  };

  struct Open {
    Open(uring::Loop& loop, Connections opened, uring::Task& on_ready)
        : subscriber{loop, std::move(opened.subscriber), on_ready},
          publisher{loop, std::move(opened.publisher), on_ready} {}

    Watched subscriber;
    Watched publisher;
  };

  static Result<Connections> connect(const Address& address);
  void await_attempt();
  void exchange();
  Result<> read(RedisConnection& connection);

  uring::Loop& loop_;
  const Address address_;
  Events events_;
  Backoff backoff_{Backoff::kShortage};
  std::future<Result<Connections>> attempt_;
  uring::Timer await_;
  uring::Task exchange_;
  std::unique_ptr<Open> open_;
};

}  // namespace velocity::cluster
