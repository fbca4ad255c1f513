#include "php/connections/pool/connection_pool.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

namespace velocity {
namespace {

using enum KeptConnection::State;

Time expiry_of(const KeptConnection& connection) {
  return std::min(connection.released_at + ConnectionPool::kIdleTimeMax,
                  connection.opened_at + ConnectionPool::kAgeMax);
}

bool begin_reset(KeptConnection& connection) {
  return std::visit([&](auto& session) { return session.begin_reset(connection.socket); },
                    connection.session);
}

bool finish_reset(KeptConnection& connection, Time deadline) {
  ReplyReader replies{connection.socket, deadline};
  return std::visit([&](auto& session) { return session.finish_reset(replies); },
                    connection.session) &&
         !replies.has_leftovers() && connection.socket.is_quiet();
}

}  // namespace

Result<ConnectionPool> ConnectionPool::make(SharedConnectionCounts& counts) {
  auto memory = PrivateMapping::map(kSizeMax * sizeof(KeptConnection));
  if (!memory) return fail(memory.error());
  ConnectionPool pool{std::move(*memory), counts};
  pool.placeholder_ = Fd{::open("/dev/null", O_PATH | O_CLOEXEC)};
  for (Fd& number : pool.numbers_) {
    number = Fd{::fcntl(pool.placeholder(), F_DUPFD_CLOEXEC, 0)};
    if (!number) return fail_errno("cannot reserve descriptors for database connections");
  }
  return pool;
}

KeptConnection* ConnectionPool::check_out(const ConnectionKey& key) {
  const Time now = Clock::now();
  const Time deadline = now + kReplyTimeMax;
  const auto fits = [&](const KeptConnection& each) {
    return !each.is_borrowed() && each.key == key;
  };
  for (KeptConnection* connection = find(fits); connection != nullptr; connection = find(fits)) {
    if (now >= expiry_of(*connection) || connection->state == kReleased) {
      close(*connection);
    } else if (finish_reset(*connection, deadline) &&
               (now - connection->released_at < kTrustedIdleTime ||
                (begin_reset(*connection) && finish_reset(*connection, deadline)))) {
      connection->state = kBorrowed;
      connection->is_reused = true;
      return connection;
    } else {
      discard(*connection);
    }
  }
  return nullptr;
}

KeptConnection* ConnectionPool::make_room(const ConnectionKey& key) {
  if (is_in_child_) return nullptr;
  const auto idle_since = [](const KeptConnection* each) {
    return each == nullptr ? Time::min() : each->is_borrowed() ? kNever : each->released_at;
  };
  KeptConnection*& place = *std::ranges::min_element(connections_, {}, idle_since);
  if (place != nullptr && place->is_borrowed()) return nullptr;
  if (place != nullptr) close(*place);
  const std::size_t index = &place - connections_.data();
  place = std::construct_at(reinterpret_cast<KeptConnection*>(memory_.data()) + index, key,
                            numbers_[index].borrow());
  return place;
}

void ConnectionPool::count(KeptConnection& connection) {
  connection.is_counted = true;
  ++(connection.is_reused ? counts_.reused : counts_.opened);
}

bool ConnectionPool::release(KeptConnection& connection) {
  if (connection.is_in_child_too || !connection.socket.is_taken_over() || !begin_reset(connection))
    return false;
  connection.state = kReleased;
  connection.released_at = Clock::now();
  connection.borrower = nullptr;
  connection.borrowed_socket = -1;
  return true;
}

void ConnectionPool::discard(KeptConnection& connection) {
  if (connection.is_counted && !is_in_child_) {
    ++counts_.discarded;
    has_discarded_ = true;
  }
  ::dup3(placeholder(), connection.socket.number(), O_CLOEXEC);
  *std::ranges::find(connections_, &connection) = nullptr;
  std::destroy_at(&connection);
}

void ConnectionPool::end_tls_and_discard(KeptConnection& connection) {
  connection.socket.say_goodbye({});
  discard(connection);
}

// A socket that is closed with replies unread is reset, which servers log as a fault.
void ConnectionPool::close(KeptConnection& connection) {
  constexpr Duration kWaitMax = std::chrono::milliseconds{20};
  if (finish_reset(connection, Clock::now() + kWaitMax)) {
    std::visit([&](auto& session) { connection.socket.say_goodbye(session.kGoodbye); },
               connection.session);
  }
  discard(connection);
}

void ConnectionPool::on_fork_in_parent() {
  for (KeptConnection* connection : connections_) {
    if (connection != nullptr && connection->is_borrowed()) connection->is_in_child_too = true;
  }
}

void ConnectionPool::on_fork_in_child() {
  is_in_child_ = true;
  on_fork_in_parent();
  const auto is_idle = [](const KeptConnection& each) { return !each.is_borrowed(); };
  while (KeptConnection* connection = find(is_idle)) discard(*connection);
}

void ConnectionPool::close_expired(Time now) {
  for (KeptConnection* connection : connections_) {
    if (connection != nullptr && connection->state == kReleased) connection->state = kIdle;
  }
  const auto is_due = [&](const KeptConnection& each) {
    return each.is_borrowed() || now >= expiry_of(each);
  };
  while (KeptConnection* connection = find(is_due)) {
    if (connection->state == kIdle) {
      close(*connection);
    } else {
      // Whoever still has it could otherwise go on without its TLS.
      ::shutdown(connection->socket.number(), SHUT_RDWR);
      discard(*connection);
    }
  }
}

Time ConnectionPool::next_expiry() const {
  Time next = kNever;
  for (const KeptConnection* connection : connections_) {
    if (connection != nullptr) next = std::min(next, expiry_of(*connection));
  }
  return next;
}

}  // namespace velocity
