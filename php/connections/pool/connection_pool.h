// The database connections that a worker keeps from one request to the next.
//
// It lives on the worker's stack, its connections in a mapping of their own, and their sockets at
// descriptors that the worker had from its start. So a rewind touches none of them. A driver works
// with a copy of the descriptor, and believes that it opens and closes a connection each time.
#pragma once

#include <variant>

#include "core/protocol/ring.h"
#include "core/system/fd.h"
#include "php/connections/protocols/mysql.h"
#include "php/connections/protocols/postgres.h"
#include "php/connections/protocols/redis.h"
#include "php/process/private_mapping.h"

namespace velocity {

// A hash of the driver, the address, the credentials and the options.
using ConnectionKey = std::array<unsigned char, 32>;

struct KeptConnection {
  enum class State {
    kBorrowed,
    kReleased,  // By the running request, which does not get it back.
    kIdle,
  };

  KeptConnection(const ConnectionKey& its_key, int number) : key{its_key}, socket{number} {}

  [[nodiscard]] bool is_borrowed() const { return state == State::kBorrowed; }

  ConnectionKey key;
  ConnectionKey tls_key{};  // For options that a driver shows only once it has connected.
  Time opened_at = Clock::now();
  Time released_at;
  const void* borrower = nullptr;  // The driver's own object.
  int borrowed_socket = -1;        // The driver's descriptor, where it is known by that.
  State state = State::kBorrowed;
  bool is_reused = false;
  bool is_counted = false;
  bool is_in_child_too = false;
  std::variant<MysqlSession, PostgresSession, RedisSession> session;
  ServerSocket socket;
};

class ConnectionPool {
 public:
  static constexpr std::size_t kSizeMax = 8;
  static constexpr Duration kIdleTimeMax = std::chrono::seconds{10};
  // So that a changed password, grant or name in the DNS comes to count.
  static constexpr Duration kAgeMax = std::chrono::seconds{60};
  // After this long the server is asked again, since it may have gone without a word.
  static constexpr Duration kTrustedIdleTime = std::chrono::milliseconds{500};
  static constexpr Duration kReplyTimeMax = std::chrono::seconds{1};

  static Result<ConnectionPool> make(SharedConnectionCounts& counts);

  // An idle connection whose reset has succeeded, or null. It is never one that this request has
  // closed: a script reconnects to get away from a server, as after a failover.
  KeptConnection* check_out(const ConnectionKey& key);
  // A place for one that a driver is about to open. Null when all are borrowed.
  template <class Session>
  KeptConnection* reserve(const ConnectionKey& key) {
    KeptConnection* connection = make_room(key);
    if (connection != nullptr) connection->session.emplace<Session>();
    return connection;
  }
  // Once the driver has connected.
  void count(KeptConnection& connection);

  // Sends the reset, which ends the session's transaction and locks now, and does not wait for the
  // reply. After a failure, the connection is still the driver's.
  [[nodiscard]] bool release(KeptConnection& connection);
  // Forgets it. The socket closes with the driver's own descriptor.
  void discard(KeptConnection& connection);
  // For a driver that closes it, and can no longer send TLS's closing alert itself.
  void end_tls_and_discard(KeptConnection& connection);

  template <class Test>
  KeptConnection* find(Test test) {
    for (KeptConnection* connection : connections_) {
      if (connection != nullptr && test(*connection)) return connection;
    }
    return nullptr;
  }
  KeptConnection* borrowed_by(const void* borrower) {
    return find([&](const KeptConnection& each) { return each.borrower == borrower; });
  }

  // A child has copies of the sockets, and may use or close a borrowed one at any later time.
  void on_fork_in_parent();
  void on_fork_in_child();

  // Between requests. It also closes those that were never given back.
  void close_expired(Time now);
  [[nodiscard]] Time next_expiry() const;

  // Whether one was discarded since the last call.
  [[nodiscard]] bool take_news() { return std::exchange(has_discarded_, false); }
  // A descriptor on which every read and write fails.
  [[nodiscard]] int placeholder() const { return placeholder_.borrow(); }

 private:
  ConnectionPool(PrivateMapping memory, SharedConnectionCounts& counts)
      : memory_{std::move(memory)}, counts_{counts} {}

  KeptConnection* make_room(const ConnectionKey& key);
  void close(KeptConnection& connection);

  PrivateMapping memory_;
  SharedConnectionCounts& counts_;
  bool is_in_child_ = false;
  bool has_discarded_ = false;
  Fd placeholder_;
  std::array<Fd, kSizeMax> numbers_;
  std::array<KeptConnection*, kSizeMax> connections_{};
};

}  // namespace velocity
